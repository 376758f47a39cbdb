# Waits for the end of standard input, then removes the folder $1 and all that was started from it.
# The owner holds the other end of the pipe, so this runs however the owner ends, even by SIGKILL.
trap '' HUP INT TERM
folder=$1
read -r _

# Each running process has a file, named after its pid, that holds the signal to end it with.
pids=
for file in "$folder"/pids/*; do
  read -r signal < "$file" || continue
  pid=${file##*/}
  kill -s "$signal" "$pid" && kill -s CONT "$pid" && pids="$pids $pid"
done

tries=100
for pid in $pids; do
  while kill -0 "$pid"; do
    if [ $((tries -= 1)) -lt 0 ]; then
      kill -s KILL "$pid"
      break
    fi
    sleep 0.1
  done
done

# A PostgreSQL server that was killed leaves its System V segment, whose id is in its lock file.
find "$folder" -name postmaster.pid -exec awk 'FNR == 7 { print $2 }' {} + | while read -r segment; do
  ipcrm -m "$segment"
done

rm -rf "$folder"
