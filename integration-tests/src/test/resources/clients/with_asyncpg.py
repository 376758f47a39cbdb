"""Listens by the extended protocol, and sends the pool's reset. ClientsIT describes the steps."""
import asyncio
import sys

import asyncpg


async def main():
    connection = await asyncpg.connect(sys.argv[1])
    heard = asyncio.Queue()

    def keep(_connection, pid, channel, payload):
        heard.put_nowait((pid, channel, payload))

    await connection.add_listener("orders", keep)
    print("listening")

    pid, channel, payload = await heard.get()
    item = await connection.fetchval("SELECT item FROM orders WHERE id = $1 AND pg_is_in_recovery()", int(payload))
    print(channel, pid, item)

    await connection.reset()
    await connection.add_listener("Jobs.v1:done", keep)
    # The driver hides what comes on a channel that it has dropped, so ask.
    channels = [row[0] for row in await connection.fetch("SELECT pg_listening_channels()")]
    assert channels == ["Jobs.v1:done"], channels
    print("moved")

    _, channel, payload = await heard.get()
    print(channel, payload)
    await connection.close()


asyncio.run(main())
