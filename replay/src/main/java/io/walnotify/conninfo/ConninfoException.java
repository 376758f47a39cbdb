package io.walnotify.conninfo;

/** A connection string that cannot be used. No message repeats a value, since a stray character can put a password in any part. */
public final class ConninfoException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public ConninfoException(String message) {
        super(message);
    }

    public static ConninfoException malformed(String cause) {
        return new ConninfoException(
                "The database URL is malformed: " + cause + ". Write postgresql://user:password@host:5432/database, "
                        + "jdbc:postgresql://host:5432/database or host=... dbname=..., and percent-encode any / ? @ & or % in a URL's password.");
    }
}
