package io.walnotify.transport;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.Provider;
import java.security.cert.Certificate;
import java.util.Base64;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.openssl.PEMEncryptedKeyPair;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;
import org.bouncycastle.openssl.jcajce.JceOpenSSLPKCS8DecryptorProviderBuilder;
import org.bouncycastle.openssl.jcajce.JcePEMDecryptorProviderBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.pkcs.PKCS8EncryptedPrivateKeyInfo;
import org.bouncycastle.pkcs.PKCSException;
import org.jspecify.annotations.Nullable;

/** Reads a client's certificate and its key, in the forms that libpq and pgjdbc take. */
final class ClientKey {
    private ClientKey() {}

    /** Null if there is no certificate, which libpq does not count as an error. */
    static KeyManager @Nullable [] managers(Path certificate, Path key, String password)
            throws GeneralSecurityException, TlsFileException {
        boolean bundle = key.toString().matches(".*\\.(p12|pfx)");
        if (!bundle && !Files.exists(certificate)) {
            return null;
        }
        char[] secret = password.toCharArray();
        Certificate[] chain = bundle
                ? new Certificate[0]
                : ServerTrustManager.read("sslcert", certificate).toArray(Certificate[]::new);
        KeyStore store = KeyStore.getInstance(bundle ? "PKCS12" : "JKS");
        try (InputStream in = Files.newInputStream(key)) {
            store.load(bundle ? in : null, secret);
            if (!bundle) {
                store.setKeyEntry("client", Pem.privateKey(in.readAllBytes(), secret), secret, chain);
            }
        } catch (IOException e) {
            throw new TlsFileException(
                    "sslkey " + key
                            + (e instanceof NoSuchFileException
                                    ? " does not exist"
                                    : " cannot be read: " + e.getMessage()),
                    e);
        }
        KeyManagerFactory factory = KeyManagerFactory.getInstance("SunX509");
        factory.init(store, secret);
        return factory.getKeyManagers();
    }

    /** A class of its own, so that Bouncy Castle is loaded only where a key is. */
    private static final class Pem {
        /** A key in DER does not say which of these it is. */
        private static final List<String> LABELS =
                List.of("PRIVATE KEY", "ENCRYPTED PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY");

        static PrivateKey privateKey(byte[] file, char[] password) throws IOException {
            String text = new String(file, US_ASCII);
            if (text.contains("-----BEGIN ")) {
                return firstKey(text, password);
            }
            IOException failure = new IOException("it is not a private key in PEM or DER, or sslpassword is wrong");
            for (String label : LABELS) {
                try {
                    return firstKey(
                            "-----BEGIN " + label + "-----\n"
                                    + Base64.getEncoder().encodeToString(file) + "\n-----END " + label + "-----\n",
                            password);
                } catch (IOException e) {
                    failure.addSuppressed(e);
                }
            }
            throw failure;
        }

        private static PrivateKey firstKey(String text, char[] password) throws IOException {
            try (PEMParser parser = new PEMParser(new StringReader(text))) {
                for (Object item = parser.readObject(); item != null; item = parser.readObject()) {
                    Object plain = item instanceof PEMEncryptedKeyPair || item instanceof PKCS8EncryptedPrivateKeyInfo
                            ? decrypt(item, password)
                            : item;
                    if ((plain instanceof PEMKeyPair pair ? pair.getPrivateKeyInfo() : plain)
                            instanceof PrivateKeyInfo key) {
                        return new JcaPEMKeyConverter().getPrivateKey(key);
                    }
                }
            } catch (IllegalArgumentException | IllegalStateException e) {
                throw new IOException("it is damaged", e);
            }
            throw new IOException("it holds no private key");
        }

        private static Object decrypt(Object key, char[] password) throws IOException {
            Provider ciphers = new BouncyCastleProvider();
            try {
                return key instanceof PEMEncryptedKeyPair pair
                        ? pair.decryptKeyPair(new JcePEMDecryptorProviderBuilder()
                                .setProvider(ciphers)
                                .build(password))
                        : ((PKCS8EncryptedPrivateKeyInfo) key)
                                .decryptPrivateKeyInfo(new JceOpenSSLPKCS8DecryptorProviderBuilder()
                                        .setProvider(ciphers)
                                        .build(password));
            } catch (IOException | OperatorCreationException | PKCSException | IllegalArgumentException e) {
                throw new IOException("it is encrypted, and sslpassword is missing or wrong", e);
            }
        }
    }
}
