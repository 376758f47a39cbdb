#!/usr/bin/env bash
# Writes LibpqIT's certificates, keys and revocation lists into a folder, in the forms that OpenSSL gives them.
set -euo pipefail
cd "$1"
umask 077

authority() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$1" -keyout "$1.key" -out "$1.crt"
}
issue() {
    openssl req -x509 -CA ca.crt -CAkey ca.key -days 1 -addext basicConstraints=CA:false -key "$1.key" -out "$1.crt" -subj "/CN=$2" "${@:3}"
}
revocations() {
    openssl ca -config ca.conf -cert ca.crt -keyfile ca.key "$@"
}

authority ca
authority wrong-ca
openssl ecparam -genkey -name prime256v1 -out server.key
issue server 127.0.0.1 -addext 'subjectAltName=DNS:db.test,DNS:*.pool.test'

openssl ecparam -genkey -name prime256v1 -out ec.key
issue ec cert
openssl genrsa -traditional -out rsa.key 2048
issue rsa cert
openssl rsa -in rsa.key -traditional -aes256 -passout pass:key-secret -out rsa-encrypted.key
openssl rsa -in rsa.key -traditional -outform DER -out rsa.der
openssl pkcs8 -topk8 -in ec.key -nocrypt -out pkcs8.key
openssl pkcs8 -topk8 -in ec.key -nocrypt -outform DER -out pkcs8.der
openssl pkcs8 -topk8 -in ec.key -passout pass:key-secret -out pkcs8-encrypted.key
openssl pkcs12 -export -in ec.crt -inkey ec.key -name user -passout pass:key-secret -out ec.p12

printf '[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=1\n' >ca.conf
touch index
mkdir -p clean revoked home/.postgresql
revocations -gencrl -out clean/ca.crl
revocations -revoke server.crt
revocations -gencrl -out revoked/ca.crl
openssl rehash clean revoked

cp wrong-ca.crt home/.postgresql/root.crt
cp ec.crt home/.postgresql/postgresql.crt
cp ec.key home/.postgresql/postgresql.key
printf '%s\n' '# comment' '*:1:*:*:no' '*:*:*:filed:a\:b\\c' >pgpass
printf '[shop]\nsslmode=disable\n' >pg_service.conf
