"""Listens outside autocommit, so that LISTEN comes inside a transaction. ClientsIT describes the steps."""
import select
import sys

import psycopg2

connection = psycopg2.connect(sys.argv[1])
cursor = connection.cursor()


def hear():
    while not connection.notifies:
        select.select([connection], [], [])
        connection.poll()
    return connection.notifies.pop(0)


cursor.execute("LISTEN orders")
connection.commit()
print("listening")

order = hear()
cursor.execute("SELECT item FROM orders WHERE id = %s AND pg_is_in_recovery()", [order.payload])
print(order.channel, order.pid, cursor.fetchone()[0])

connection.reset()
cursor.execute('LISTEN "Jobs.v1:done"')
connection.commit()
print("moved")

job = hear()
print(job.channel, job.payload)
