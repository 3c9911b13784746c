# One collector on each node. Build the Containerfile, push it, and set `image`.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jitsnoop
  labels:
    app.kubernetes.io/name: jitsnoop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: jitsnoop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: jitsnoop
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9779"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
      containers:
        - name: jitsnoop
          image: jitsnoop:0.1.0
          # /snapshot is off on this address. Add --public-snapshot to serve function names.
          args: [serve, --all, --listen, ":9779"]
          ports:
            - name: metrics
              containerPort: 9779
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            # The runtimes' default AppArmor and SELinux profiles forbid reading other pods' memory.
            privileged: true
            readOnlyRootFilesystem: true
