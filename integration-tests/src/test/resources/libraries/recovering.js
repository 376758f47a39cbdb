// Has the library that is named listen for good, and prints what reaches it. Only the library itself connects again.
const { EventEmitter } = require('node:events');

const [library, url] = process.argv.slice(2);
const report = (error) => console.error(error.message);

function pool(onNotification) {
  const { Pool } = require('pg');
  const made = new Pool({ connectionString: url }).on('error', report);
  return made.on('connect', (client) => client.on('error', report).on('notification', onNotification));
}

const libraries = {
  async 'pg-listen'() {
    const subscriber = require('pg-listen')({ connectionString: url }, { retryTimeout: 600_000 });
    // As its manual has it.
    subscriber.events.on('error', (error) => { throw error; });
    subscriber.notifications.on('news', console.log);
    await subscriber.connect();
    await subscriber.listenTo('news');
  },

  async 'postgres.js'() {
    const { default: postgres } = await import(require.resolve('postgres'));
    await postgres(url, { onnotice: report }).listen('news', console.log);
  },

  async 'graphile-worker'() {
    const { Logger, run } = require('graphile-worker');
    const events = new EventEmitter().on('pool:listen:notification', ({ message }) => console.log(message.payload));
    const logger = new Logger(() => () => {});
    await run({ pgPool: pool(() => {}), pollInterval: 3_600_000, events, logger, taskList: { none() {} } });
  },

  async 'socket.io'() {
    const { createAdapter } = require('@socket.io/postgres-adapter');
    const { Server } = require('socket.io');
    new Server({ adapter: createAdapter(pool(({ payload }) => console.log(payload)), { errorHandler() {} }) });
  },
};

libraries[library]();
// A server would be kept running by its own port.
setInterval(() => {}, 60_000);
