package io.walnotify.sandbox.demo;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Compares what a consumer received with what was sent. */
final class Audit {
    private Audit() {}

    /** Empty if each topic has exactly what was committed for it, in that order. */
    static List<String> problems(Shop.Sent sent, List<Message> received) {
        var problems = new ArrayList<String>();
        var surplus = new ArrayList<>(received);
        for (Message message : sent.committed()) {
            if (!surplus.remove(message)) {
                problems.add("Committed but not received: " + message.line());
            }
        }
        for (Message message : surplus) {
            String kind = sent.rolledBack().contains(message) ? "Rolled back but received" : "Received in excess";
            problems.add(kind + ": " + message.line());
        }
        if (problems.isEmpty() && !byTopic(received).equals(byTopic(sent.committed()))) {
            problems.add("A topic's records are not in commit order");
        }
        return problems;
    }

    /** Empty if the listener heard exactly these payloads, and found the row of each. */
    static List<String> listenersProblems(List<String> payloads, List<HeardOrder> heardOrders) {
        var problems = new ArrayList<String>();
        if (!heardOrders.stream().map(HeardOrder::payload).toList().equals(payloads)) {
            problems.add("The listener did not hear exactly the committed orders, in commit order");
        }
        heardOrders.stream()
                .filter(order -> order.row() == null)
                .forEach(order -> problems.add("Heard before the standby had the row: " + order.line()));
        return problems;
    }

    /** Keeps the order within each topic. Kafka keeps none between topics. */
    static List<Message> byTopic(List<Message> messages) {
        return messages.stream().sorted(Comparator.comparing(Message::topic)).toList();
    }
}
