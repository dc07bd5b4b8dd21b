#!/bin/sh
# Makes a certificate authority for one cluster, and a certificate each for its scheduler, workers and clients.
# Whoever holds one of the keys can run code on the cluster, so use this authority for nothing else.
set -eu

folder=${1:?usage: make-certs.sh FOLDER [DAYS]}
days=${2:-825}
if [ -e "$folder/ca.pem" ]; then
    echo "$folder already holds certificates. Make new ones in another folder, then swap the two." >&2
    exit 1
fi
umask 077
mkdir -p "$folder"
cd "$folder"

certificate() {
    name=$1
    shift
    # With no configuration, the system's default extensions cannot make each certificate an authority.
    openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days "$days" \
        -subj "/CN=melscreen $name" -keyout "$name.key" -out "$name.pem" \
        -addext subjectKeyIdentifier=hash -addext authorityKeyIdentifier=keyid "$@"
}

certificate ca -addext basicConstraints=critical,CA:TRUE,pathlen:0 -addext keyUsage=critical,keyCertSign
for role in scheduler worker client; do
    certificate "$role" -CA ca.pem -CAkey ca.key -addext basicConstraints=critical,CA:FALSE \
        -addext keyUsage=critical,digitalSignature -addext extendedKeyUsage=serverAuth,clientAuth
done
# Without its key, nobody can issue another certificate that this cluster trusts.
rm ca.key
echo "Wrote ca.pem, and a .pem and a .key each for scheduler, worker and client, to $folder. They last $days days."
