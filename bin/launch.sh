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
    # shellcheck source=bin/java.sh
    . "$root/bin/java.sh"
    run_java "$jar:$(cat "$target/classpath")" "${1:-}" "-Dwalnotify.checkout=$root" "$class" "$@"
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
