// Listens on a connection of its own, and notifies through its pool with a prepared statement.
async function main() {
  // It is an ES module, for which import alone would not look in NODE_PATH.
  const { default: postgres } = await import(require.resolve('postgres'));
  const sql = postgres(process.argv[2]);
  let heard = 0;
  await sql.listen('news', (message) => {
    console.log(JSON.parse(message));
    if (++heard === 2) sql.end();
  });
  await sql.notify('news', JSON.stringify("it's own"));
}

main();
