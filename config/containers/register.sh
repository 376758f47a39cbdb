#!/bin/sh
# register.sh WORKER_URL FILE NAME: deploys the connector in FILE unless NAME exists, and waits until its task runs.
set -eu
worker=$1 file=$2 name=$3

status=
for _ in $(seq 120); do
    if ! curl -fs -o /dev/null "$worker/connectors/$name"; then
        reply=$(curl -sS -w ' HTTP %{http_code}' -H 'Content-Type: application/json' -d "@$file" "$worker/connectors")
        case $reply in
            # 409 means that the worker is rebalancing or that the connector already exists, so the loop goes on.
            *' HTTP 201' | *' HTTP 409') ;;
            *) echo "The worker refused $file: $reply" >&2 && exit 1 ;;
        esac
    fi
    status=$(curl -sS "$worker/connectors/$name/tasks/0/status")
    case $status in
        *'"state":"RUNNING"'*) echo "Connector $name is running" && exit 0 ;;
        *'"state":"FAILED"'*) break ;;
    esac
    sleep 1
done
echo "Connector $name is not running: $status" >&2
exit 1
