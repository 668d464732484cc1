// OpenSSL's macros, as functions that Swift can import.
#pragma once

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

// The settings that every link shares. Returns 1 on success.
static inline int earshot_configure_tls(SSL_CTX *context, const char *ciphers) {
  // Frames say where they end, so a connection that is cut short cannot pass for a whole one.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // A server goes by its own order of ciphers, unless the client has ChaCha20 first.
  SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_max_cert_list(context, 32 * 1024);
  return SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
         SSL_CTX_set1_groups_list(context, "X25519:P-256") && SSL_CTX_set_num_tickets(context, 0) &&
         SSL_CTX_set_ciphersuites(context, ciphers);
}

// For HTTPS, whose clients may be older. Returns 1 on success.
static inline int earshot_allow_tls12(SSL_CTX *context) {
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  return SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
         SSL_CTX_set1_groups_list(context, "X25519:P-256:P-384") &&
         SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM+AES128:ECDHE+AESGCM:ECDHE+CHACHA20");
}

static inline int earshot_add_chain_certificate(SSL_CTX *context, X509 *certificate) {
  return (int)SSL_CTX_add1_chain_cert(context, certificate);
}

static inline EVP_PKEY *earshot_generate_key(void) {
  return EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
}

static inline EVP_PKEY *earshot_generate_rsa_key(void) {
  return EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)2048);
}

// Copies the certificate's DNS name with that index. Returns 1 if it has so many.
static inline int earshot_host_name(X509 *certificate, int index, char *name, int size) {
  GENERAL_NAMES *all = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
  int found = 0;
  for (int i = 0; !found && i < sk_GENERAL_NAME_num(all); i++) {
    GENERAL_NAME *each = sk_GENERAL_NAME_value(all, i);
    if (each->type != GEN_DNS || index-- > 0) continue;
    snprintf(name, size, "%.*s", ASN1_STRING_length(each->d.dNSName),
             ASN1_STRING_get0_data(each->d.dNSName));
    found = 1;
  }
  GENERAL_NAMES_free(all);
  return found;
}

static inline long earshot_memory_contents(BIO *memory, char **contents) {
  return BIO_get_mem_data(memory, contents);
}

// Puts a buffer between the session and its socket, in both directions. OpenSSL's own read-ahead
// is no substitute: before each record it moves all that it holds to the front of its buffer.
static inline void earshot_use_large_buffers(SSL *session, long size) {
  BIO *buffer = BIO_new(BIO_f_buffer());
  if (buffer == NULL) return;
  BIO_set_buffer_size(buffer, size);
  BIO *socket = SSL_get_wbio(session);
  BIO_up_ref(socket);
  BIO_push(buffer, socket);
  SSL_set_bio(session, buffer, buffer);
  SSL_set_read_ahead(session, 0);
  SSL_clear_mode(session, SSL_MODE_RELEASE_BUFFERS);
}

static inline int earshot_is_end_of_pem(void) {
  return ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
}

// Returns 0, or -1 with errno set, as a system call does.
static inline int earshot_flush(SSL *session) { return BIO_flush(SSL_get_wbio(session)) > 0 ? 0 : -1; }
