// Two servers share their rooms through the adapter, whose one pool listens, notifies and writes.
const { on, once } = require('node:events');
const { createServer } = require('node:http');
const { createAdapter } = require('@socket.io/postgres-adapter');
const { Pool } = require('pg');
const { Server } = require('socket.io');
const { io: connect } = require('socket.io-client');

async function start() {
  const pool = new Pool({ connectionString: process.argv[2] });
  await pool.query('CREATE TABLE IF NOT EXISTS socket_io_attachments (id bigserial UNIQUE, created_at timestamptz DEFAULT now(), payload bytea)');
  const http = createServer().listen(0, '127.0.0.1');
  await once(http, 'listening');
  const errorHandler = (error) => { throw error; };
  return { server: new Server(http, { adapter: createAdapter(pool, { errorHandler, heartbeatInterval: 100 }) }), port: http.address().port };
}

/** Each hears of the other only by notifications. */
const meet = (server) => new Promise((met) => {
  const timer = setInterval(async () => {
    if ((await server.of('/').adapter.serverCount()) === 2) met(clearInterval(timer));
  }, 20);
});

async function main() {
  const one = await start();
  const other = await start();
  const client = connect(`http://127.0.0.1:${other.port}`, { transports: ['websocket'] });
  const messages = on(client, 'news');
  await Promise.all([once(client, 'connect'), meet(one.server), meet(other.server)]);

  one.server.emit('news', 'to the other server');
  console.log((await messages.next()).value[0]);
  // Too long for a notification, so it goes through the table.
  one.server.emit('news', 'x'.repeat(20000));
  console.log(`a large one: ${(await messages.next()).value[0].length}`);
  process.exit(0);
}

main();
