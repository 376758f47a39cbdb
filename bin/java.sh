# shellcheck shell=sh
# Starts Java with the options that suit a command. The launchers of the checkout and of the archive both use it.

# run_java CLASSPATH COMMAND JAVA-ARGUMENT...
run_java() {
    classpath=$1 command=$2
    shift 2
    java=${JAVA_HOME:+$JAVA_HOME/bin/}java
    if ! command -v "$java" >/dev/null; then
        echo "walnotify: There is no $java. Install Java 17 or later, or set JAVA_HOME to it." >&2
        exit 1
    fi
    # The gateway ends only the connection that ran out of memory. Elsewhere a library's thread could die unnoticed.
    options=-XX:+ExitOnOutOfMemoryError
    sharing=
    case $command in
        gateway)
            # Every event takes one deep path through a connection. With less of it inlined, the compiler takes a third of the time.
            # From Java 24 on, epoll needs the native access.
            options="-XX:InlineSmallCode=600 -XX:FreqInlineSize=100 --enable-native-access=ALL-UNNAMED"
            ;;
        install | uninstall | doctor | status | subscriptions | move-slot | drop-slot)
            options="$options -XX:TieredStopAtLevel=1 -Xlog:cds*=off"
            sharing=$(class_sharing_option 2>/dev/null) || sharing=
            ;;
    esac
    set -f
    # shellcheck disable=SC2086 # The options are several words.
    exec "$java" $options ${sharing:+"$sharing"} ${JAVA_OPTS:-} -cp "$classpath" "$@"
}

# A command's first run lists the classes that it loads, the second makes an archive of them, and from then on Java maps that.
class_sharing_option() {
    # Under sudo the folder may be another user's, whose classes must not be run.
    [ -n "$(find -H "${XDG_CACHE_HOME:-${HOME:-}}" -prune -user "$(id -u)")" ] || return
    folder=${XDG_CACHE_HOME:-$HOME/.cache}/walnotify
    case $folder in *:*) return 1 ;; esac
    case ${JAVA_OPTS:-} in *-XX:*Archive* | *-Xshare*) return 1 ;; esac
    umask 077
    mkdir -p "$folder" && [ -w "$folder" ] || return
    # shellcheck disable=SC2012,SC2086 # The listing is only summed, and the class path is split at its colons.
    name=$folder/$command-$(IFS=: && ls -lLn "$(command -v "$java")" $classpath | cksum | tr -d ' ')
    if [ ! -f "$name.jsa" ] && mv "$name.classes" "$name.$$.classes"; then
        find "$folder" -name "$command-*" ! -name "${name##*/}.*" -exec rm -f {} +
        # An empty archive says that this Java cannot make one.
        "$java" -Xshare:dump "-XX:SharedClassListFile=$name.$$.classes" "-XX:SharedArchiveFile=$name.$$.jsa" \
            -cp "$classpath" >/dev/null </dev/null || { rm -f "$name.$$.jsa" && touch "$name.$$.jsa"; }
        mv -f "$name.$$.jsa" "$name.jsa"
        rm -f "$name.$$.classes"
    fi
    if [ -s "$name.jsa" ]; then
        printf %s "-XX:SharedArchiveFile=$name.jsa"
    elif [ ! -f "$name.jsa" ]; then
        printf %s "-XX:DumpLoadedClassList=$name.classes"
    fi
}
