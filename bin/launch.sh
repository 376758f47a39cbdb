# shellcheck shell=sh
# launch CHECKOUT MODULE CLASS [ARGUMENT...]: builds a module if need be, and runs its main class.
launch() {
    root=$1 module=$2 class=$3
    shift 3
    target=$root/$module/target
    if [ ! -f "$target/classpath" ] || [ -n "$(changed_since "$target/classpath")" ]; then
        build
    fi
    for jar in "$target"/walnotify-"$module"-*.jar; do :; done
    if [ "${1:-}" = gateway ]; then
        # Every event takes one deep path through a connection. With less of it inlined, the compiler takes a third of the time.
        # From Java 24 on, epoll needs the native access.
        JAVA_OPTS="-XX:InlineSmallCode=600 -XX:FreqInlineSize=100 --enable-native-access=ALL-UNNAMED ${JAVA_OPTS:-}"
    else
        # The gateway ends only the connection that ran out of memory. Elsewhere a library's thread could die unnoticed.
        JAVA_OPTS="-XX:+ExitOnOutOfMemoryError ${JAVA_OPTS:-}"
    fi
    # shellcheck disable=SC2086 # JAVA_OPTS holds several words.
    exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" ${JAVA_OPTS:-} "-Dwalnotify.checkout=$root" \
        -cp "$jar:$(cat "$target/classpath")" "$class" "$@"
}

changed_since() {
    for source in . replay connector hub hub-kafka gateway tools sandbox cli "$module"; do
        find "$root/$source/pom.xml" "$root/$source/src/main" -type f -newer "$1" 2>/dev/null || true
    done
}

build() {
    if ! command -v mvn >/dev/null; then
        echo "walnotify: Maven is needed to build this checkout. Install Maven 3.8 or later and a JDK 17." >&2
        exit 1
    fi
    echo "Building walnotify. The first build downloads PostgreSQL and Kafka, and takes a few minutes." >&2
    if ! (cd "$root" && MAVEN_OPTS="${MAVEN_OPTS:-} -Djansi.noreset=true" mvn --batch-mode --quiet -Dquick -Dmaven.test.skip --also-make \
        --projects "connector,$module" package </dev/null >&2); then
        echo "walnotify: The build failed. Maven's messages above say why." >&2
        exit 1
    fi
    touch -c "$target/classpath"
}
