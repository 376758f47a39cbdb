package io.walnotify.hub.fanout;

/** What becomes of a listener that has missed something which the history does not have. */
public enum OnGap {
    /** Its LISTEN fails, or its connection ends. */
    REFUSE,
    /** It is given what there is, and the gap is reported. A library that knows nothing of gaps would stay deaf after an error. */
    REPORT
}
