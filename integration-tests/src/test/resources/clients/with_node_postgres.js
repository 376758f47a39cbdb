// Listens by simple queries, several to a string. ClientsIT describes the steps.
const { on } = require('node:events');
const { Client } = require('pg');

async function main() {
  const client = new Client({
    connectionString: process.argv[2],
    enableChannelBinding: process.argv[2].includes('channel_binding=require'),
  });
  const notifications = on(client, 'notification');
  const hear = async () => (await notifications.next()).value[0];

  await client.connect();
  await client.query('LISTEN orders');
  console.log('listening');

  const order = await hear();
  const { rows } = await client.query('SELECT item FROM orders WHERE id = $1 AND pg_is_in_recovery()', [order.payload]);
  console.log(`${order.channel} ${order.processId} ${rows[0].item}`);

  await client.query('UNLISTEN *; LISTEN "Jobs.v1:done"');
  console.log('moved');

  const job = await hear();
  console.log(`${job.channel} ${job.payload}`);
  await client.end();
}

main();
