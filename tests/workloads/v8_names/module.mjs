export function exported(x) { return x; } // is: exported
export default function () { return 1; }
exported(1);
