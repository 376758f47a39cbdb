// The worker polls once an hour, so only a notification can make it run a job that is added while it is idle.
const { EventEmitter, once } = require('node:events');
const { Logger, run } = require('graphile-worker');

async function main() {
  const events = new EventEmitter();
  const idle = once(events, 'worker:getJob:empty');
  // The library logs this once its LISTEN has been answered.
  const listening = once(events, 'connected');
  const log = (level, message) => {
    if (message.startsWith('Worker connected')) events.emit('connected');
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
