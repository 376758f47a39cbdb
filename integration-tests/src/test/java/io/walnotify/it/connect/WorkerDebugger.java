package io.walnotify.it.connect;

import com.sun.jdi.Bootstrap;
import com.sun.jdi.IntegerValue;
import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.request.BreakpointRequest;
import com.sun.jdi.request.EventRequest;
import io.walnotify.it.fixture.Wait;
import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;

/** Pauses single threads of a worker that has one exactly-once task, at the places where the producer's race needs them. */
final class WorkerDebugger implements AutoCloseable {
    private static final String TASK = "org.apache.kafka.connect.runtime.ExactlyOnceWorkerSourceTask";
    private static final String PRODUCER = "org.apache.kafka.clients.producer.internals.";

    /** How long a thread is given to get to a place which it may rightly never reach. */
    private static final Duration CHANCE = Duration.ofSeconds(2);

    private final VirtualMachine worker;
    private final String connector;

    WorkerDebugger(int port, String connector) throws Exception {
        var socket = Bootstrap.virtualMachineManager().attachingConnectors().stream()
                .filter(each -> each.name().equals("com.sun.jdi.SocketAttach"))
                .findFirst()
                .orElseThrow();
        var arguments = socket.defaultArguments();
        arguments.get("hostname").setValue("127.0.0.1");
        arguments.get("port").setValue(Integer.toString(port));
        worker = socket.attach(arguments);
        this.connector = connector;
    }

    static String jvmOption(int port) {
        return "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:" + port;
    }

    /** Runs the action, and pauses the task when it has handed so many more records to the producer. */
    void pauseTaskAfter(int records, Runnable action) throws InterruptedException {
        BreakpointRequest request = breakpoint(method(TASK, "recordDispatched").location(), task());
        request.addCountFilter(records);
        request.enable();
        action.run();
        next(Wait.LIMIT).orElseThrow();
        request.disable();
    }

    /** Lets the paused task go on until it is about to write its offset and commit. */
    void advanceTaskToItsOffset() throws InterruptedException {
        advanceTask(method(TASK, "commitTransaction"), Wait.LIMIT).orElseThrow();
    }

    /** Lets the paused task go on until it waits for its commit, or for as long as that could take. */
    void letTaskCommit() throws InterruptedException {
        if (advanceTask(method(PRODUCER + "TransactionalRequestResult", "await"), CHANCE)
                .isPresent()) {
            task().resume();
        }
    }

    /**
     * While the task is paused, pauses the producer's sender if it finds that no record is outstanding, before it acts on that finding.
     * Returns whether it did. The sender goes round its loop at least once in each {@code metadata.max.age.ms}.
     */
    boolean pauseSenderIfItFindsNothingOutstanding(Duration limit) throws Exception {
        Method check = method(PRODUCER + "RecordAccumulator", "hasIncomplete");
        BreakpointRequest request = breakpoint(check.locationOfCodeIndex(check.bytecodes().length - 1), sender());
        request.enable();
        long deadline = System.nanoTime() + limit.toNanos();
        while (true) {
            ThreadReference sender = next(Wait.LIMIT).orElseThrow().thread();
            Value size = field(sender.frame(0).thisObject(), "incomplete", "incomplete", "map", "size");
            boolean nothingOutstanding = ((IntegerValue) size).value() == 0;
            if (nothingOutstanding) {
                request.disable();
                return true;
            }
            if (System.nanoTime() - deadline > 0) {
                request.disable();
                sender.resume();
                return false;
            }
            sender.resume();
        }
    }

    private Optional<BreakpointEvent> advanceTask(Method method, Duration limit) throws InterruptedException {
        BreakpointRequest request = breakpoint(method.location(), task());
        request.enable();
        task().resume();
        Optional<BreakpointEvent> hit = next(limit);
        request.disable();
        return hit;
    }

    private Optional<BreakpointEvent> next(Duration limit) throws InterruptedException {
        EventSet events = worker.eventQueue().remove(limit.toMillis());
        return events == null
                ? Optional.empty()
                : Optional.of((BreakpointEvent) events.iterator().next());
    }

    private BreakpointRequest breakpoint(Location location, ThreadReference thread) {
        BreakpointRequest request = worker.eventRequestManager().createBreakpointRequest(location);
        request.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
        request.addThreadFilter(thread);
        return request;
    }

    /** Of several with one name, the one with the most parameters, which the others call. */
    private Method method(String type, String name) {
        return worker.classesByName(type).get(0).methodsByName(name).stream()
                .max(Comparator.comparingInt(
                        method -> method.argumentTypeNames().size()))
                .orElseThrow();
    }

    private ThreadReference task() {
        return thread("task-thread-" + connector + "-0");
    }

    private ThreadReference sender() {
        return thread("kafka-producer-network-thread | connector-producer-" + connector + "-0");
    }

    private ThreadReference thread(String name) {
        return worker.allThreads().stream()
                .filter(thread -> thread.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    private static Value field(Value start, String... path) {
        Value value = start;
        for (String name : path) {
            ObjectReference object = (ObjectReference) value;
            value = object.getValue(object.referenceType().fieldByName(name));
        }
        return value;
    }

    /** Resumes every thread. */
    @Override
    public void close() {
        worker.dispose();
    }
}
