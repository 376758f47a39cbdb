// The worker polls once an hour, so only a notification can make it run a job that is added while it is idle.
const { EventEmitter, once } = require('node:events');
const { Logger, run } = require('graphile-worker');

async function main() {
  const events = new EventEmitter();
  const idle = once(events, 'worker:getJob:empty');
  // The event comes just before the LISTEN is sent, so this query is answered just after it.
  const listening = once(events, 'pool:listen:success').then(([{ client }]) => client.query('SELECT 1'));
  const log = (level, message) => {
    if (level === 'error') console.error(message);
  };
  const runner = await run({
    connectionString: process.argv[2],
    // What the library asks for behind PgBouncer, with or without a gateway.
    noPreparedStatements: true,
    pollInterval: 3_600_000,
    events,
    logger: new Logger(() => log),
    taskList: { print: (payload) => console.log(`job ${payload.number}`) },
  });
  await Promise.all([listening, idle]);
  for (const number of [1, 2, 3]) {
    const done = once(events, 'job:complete').then(() => once(events, 'worker:getJob:empty'));
    await runner.addJob('print', { number });
    await done;
  }
  await runner.stop();
}

main();
