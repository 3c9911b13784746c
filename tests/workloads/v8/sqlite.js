// SQLite compiled to WebAssembly: node sqlite.js PATH_OF_SQL_JS [ROWS]
const path = require('path');

const initialize = require(path.resolve(process.argv[2], 'dist/sql-wasm.js'));
const rows = Number(process.argv[3] ?? 20000);

initialize().then(({ Database }) => {
  const db = new Database();
  db.run('CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT, score REAL); BEGIN');
  const insert = db.prepare('INSERT INTO t VALUES (?, ?, ?)');
  for (let id = 0; id < rows; id++) insert.run([id, `name ${(id * 7919) % 1000}`, id / 3]);
  db.run('COMMIT; CREATE INDEX by_name ON t (name)');
  const [result] = db.exec(
    "SELECT name, avg(score) FROM t WHERE name LIKE '%7%' GROUP BY name ORDER BY 2 LIMIT 3");
  console.log(JSON.stringify(result.values));
});
