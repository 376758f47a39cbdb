"""Repeats LISTEN until the driver has prepared it, and resets as a pool does. ClientsIT describes the steps."""
import sys

import psycopg

connection = psycopg.connect(sys.argv[1])

for _ in range(connection.prepare_threshold + 2):
    connection.execute("UNLISTEN orders")
    connection.execute("LISTEN orders")
    connection.commit()
connection.autocommit = True
print("listening")

order = next(connection.notifies())
row = connection.execute("SELECT item FROM orders WHERE id = %s AND pg_is_in_recovery()", [order.payload]).fetchone()
print(order.channel, order.pid, row[0])

connection.execute("DISCARD ALL")
connection.execute('LISTEN "Jobs.v1:done"')
print("moved")

job = next(connection.notifies())
print(job.channel, job.payload)
