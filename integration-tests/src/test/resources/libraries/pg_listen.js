// Publishes only once its health check has passed a few times, and fails if it has to reconnect.
const createSubscriber = require('pg-listen');

async function main() {
  const subscriber = createSubscriber({ connectionString: process.argv[2] }, { paranoidChecking: 200 });
  for (const event of ['error', 'reconnect']) {
    subscriber.events.on(event, (cause) => { throw new Error(`${event}: ${cause}`); });
  }
  let heard = 0;
  subscriber.notifications.on('news', (message) => {
    console.log(message);
    if (++heard === 2) subscriber.close();
  });
  await subscriber.connect();
  await subscriber.listenTo('news');
  setTimeout(() => subscriber.notify('news', "it's own"), 700);
}

main();
