package io.walnotify;

/** A replication slot's name, checked by PostgreSQL's rules. */
public record SlotName(String value) {
    public SlotName {
        if (!value.matches("[a-z0-9_]{1,63}")) {
            throw new IllegalArgumentException(Printable.quote(value)
                    + " is not a slot name. Use 1 to 63 lower-case letters, digits and underscores.");
        }
    }

    /** The name as an identifier, which is also how PostgreSQL's messages show it. */
    public String quoted() {
        return '"' + value + '"';
    }

    @Override
    public String toString() {
        return value;
    }
}
