package io.walnotify.connect.host;

import java.util.Map;

/**
 * The converter that writes the records' values, as far as it is known.
 *
 * @param name as it was set, or empty
 * @param schemas the JsonConverter's {@code schemas.enable}
 * @param numericDecimals whether the JsonConverter writes a Decimal as a number, and not in Base64
 */
public record ValueConverter(String name, boolean schemas, boolean numericDecimals) {
    public static final String KEY = "value.converter";
    public static final String SCHEMAS = KEY + ".schemas.enable";
    public static final String DECIMALS = KEY + ".decimal.format";

    /** A connector that names a converter inherits none of the settings of the worker's. */
    public static ValueConverter of(HostSettings host) {
        Map<String, String> settings = host.connector().containsKey(KEY)
                ? host.connector()
                : host.worker().settings();
        return new ValueConverter(
                host.inherited(KEY),
                !settings.getOrDefault(SCHEMAS, "").strip().equalsIgnoreCase("false"),
                settings.getOrDefault(DECIMALS, "").strip().equalsIgnoreCase("numeric"));
    }

    /** The shortest name that Connect accepts for one of Kafka's own converters, such as {@code Json}. */
    public static String alias(String name) {
        return name.replaceAll("^org\\.apache\\.kafka\\.connect\\.(converters|json|storage)\\.|Converter$", "");
    }

    public boolean is(String alias) {
        return alias(name).equals(alias);
    }

    public boolean writesJsonAlone() {
        return is("Json") && !schemas;
    }

    public boolean writesAvro() {
        return name.contains("Avro");
    }
}
