// One change at the bottom of a deep recursion deoptimises every frame: many deopts, one compile.
class Settings {
  step() { return 1; }
}
const settings = new Settings();
let atBottom = () => 0;

function descend(depth) {
  return depth ? descend(depth - 1) + settings.step() : [0].map(atBottom)[0];
}

for (let call = 0; call < 50000; call++) {
  atBottom = () => 0;
  descend(10);
}
atBottom = () => {
  Settings.prototype.step = () => 2;
  return 0;
};
descend(Number(process.argv[2]));
