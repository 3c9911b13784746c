// Maglev's code for this loop deopts only to make way for Turbofan's.
function spin(rounds) {
  let bits = 0;
  for (let i = 0; i < rounds; i++) bits ^= i;
  return bits;
}
spin(Number(process.argv[2]));
