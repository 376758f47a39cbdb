package io.walnotify.it.faults;

import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * A transaction that the database says has committed.
 *
 * @param id grows with each transaction of a writer
 * @param saw what was visible before it committed, and so is certain to be earlier in commit order
 * @param notes in the order sent, without those of rolled-back savepoints
 */
record Commit(int id, int writer, VectorClock saw, List<Note> notes) {
    boolean sent(Note note) {
        int index = Collections.binarySearch(notes, note, Comparator.comparingInt(Note::number));
        return index >= 0 && notes.get(index).equals(note);
    }

    List<Note> notesOn(Collection<String> channels) {
        return notes.stream().filter(note -> channels.contains(note.channel())).toList();
    }
}
