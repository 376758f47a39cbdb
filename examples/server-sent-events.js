// Serves one channel to browsers as server-sent events. A browser that reconnects sends Last-Event-ID by itself, and so misses nothing.
//
//   npm install pg
//   node server-sent-events.js postgresql://app@localhost:6432/app orders 8080
//
// In the page:
//
//   const events = new EventSource('/events');
//   events.onmessage = (event) => show(JSON.parse(event.data));
//   events.addEventListener('reload', readEverythingAgain);
const http = require('node:http');
const { Client } = require('pg');

const [connectionString, channel, port] = process.argv.slice(2);
const MOST_UNSENT_BYTES = 4 << 20;

async function serve(request, response) {
  // Each browser has a connection of its own, which a gateway with --listen-only makes cheap.
  const client = new Client({ connectionString });
  const end = (error) => {
    console.error(error.message);
    response.end();
  };
  const send = (text) => {
    // A browser that is cut off for being slow resumes like any other.
    if (response.writableLength > MOST_UNSENT_BYTES) response.destroy();
    else if (!response.writableEnded) response.write(text);
  };
  const listen = (since) => client.query(`SET walnotify.payload = 'envelope'; SET walnotify.since = ${client.escapeLiteral(since)};
    LISTEN ${client.escapeIdentifier(channel)}; LISTEN walnotify_position`);

  response.writeHead(200, { 'Content-Type': 'text/event-stream', 'Cache-Control': 'no-store' });
  response.on('close', () => client.end());
  client.on('error', end).on('notification', (heard) => {
    const { id, payload } = JSON.parse(heard.payload);
    // An event without data only moves the browser's id on, which keeps that within the history.
    send(heard.channel === channel ? `id: ${id}\ndata: ${JSON.stringify(payload)}\n\n` : `id: ${id}\n\n`);
  });

  try {
    await client.connect();
    // The header is the browser's, so it may be an id and not a duration.
    const lastId = /^[tupq]-[0-9a-z.-]{1,190}$/.exec(request.headers['last-event-id'] ?? '')?.[0];
    const resumed = lastId && await listen(lastId).catch((error) => {
      if (error.code !== 'WN002') throw error;
    });
    if (!resumed) {
      await listen('');
      send('event: reload\ndata:\n\n');
    }
  } catch (error) {
    end(error);
  }
}

http.createServer((request, response) => {
  if (request.url === '/events') serve(request, response);
  else response.writeHead(404).end();
}).listen(port, '127.0.0.1', () => console.error(`Serving /events on port ${port}`));
