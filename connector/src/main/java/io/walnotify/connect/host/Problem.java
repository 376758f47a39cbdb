package io.walnotify.connect.host;

/** What is wrong with a configuration, and the setting to change. */
public record Problem(String setting, String message) {}
