//! Which servers the client trusts, and which certificate it shows them.
//!
//! rustls is set up here rather than by reqwest, whose choice of TLS library depends on the
//! features that a program's other crates turn on.

use std::{error::Error as _, iter, path::Path, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};

use super::Settings;
use crate::{Error, Result, text};

const PEM_FILE_LIMIT: u64 = 4 << 20;

/// How rustls names each problem with a certificate, and what to do about it.
const CERTIFICATE_PROBLEMS: [(&str, &str); 7] = [
    (
        "UnsupportedCertVersion",
        "the server's certificate is of X.509 version 1; issue it again with a subjectAltName \
         that names the host",
    ),
    (
        "presented: []",
        "the server's certificate has no subjectAltName, and its CN does not count; issue it \
         again with one that names the host, or give that certificate itself as the CA file",
    ),
    (
        "NotValidForName",
        "the server's certificate is for another host; put a name from its subjectAltName in \
         the URL",
    ),
    (
        "CaUsedAsEndEntity",
        "the server's certificate is self-signed; give that certificate as the CA file",
    ),
    (
        "UnknownIssuer",
        "the server's certificate is not from a trusted CA; give its CA's certificate as the CA \
         file",
    ),
    (
        "Expired",
        "a certificate has expired; renew it, or check this host's clock",
    ),
    (
        "AlertReceived",
        "the server wants a client certificate from a CA that it trusts; check the client \
         certificate and its key",
    ),
];

pub(super) fn configure(settings: &Settings, is_https: bool) -> Result<ClientConfig> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()
        .map_err(cannot_set_up)?;
    if !is_https {
        // Loading the system's certificates takes longer than a request, and may fail.
        let builder = builder.with_root_certificates(RootCertStore::empty());
        return Ok(builder.with_no_client_auth());
    }
    let verifier: Arc<dyn ServerCertVerifier> = match &settings.ca_file {
        Some(path) => Arc::new(CaFile::read(path, &provider)?),
        None => Arc::new(
            rustls_platform_verifier::Verifier::new(Arc::clone(&provider))
                .map_err(cannot_set_up)?,
        ),
    };
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    Ok(match client_certificate(settings, &provider)? {
        Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    })
}

/// The cause and the cure, if a request failed because of a certificate.
pub(super) fn certificate_problem(error: &reqwest::Error) -> Option<&'static str> {
    // The cause lies under several wrappers, some of which give only its text.
    let causes = iter::successors(error.source(), |&cause| cause.source());
    let text: String = causes.map(|cause| format!("{cause:?}")).collect();
    if !text.contains("Certificate") && !text.contains("UnknownCA") {
        return None;
    }
    let known = (CERTIFICATE_PROBLEMS.iter()).find(|(name, _)| text.contains(name));
    let unknown =
        "a certificate was refused; check the host's name, the CA file and the client certificate";
    Some(known.map_or(unknown, |(_, advice)| advice))
}

/// Trusts the certificates in a file: as authorities, and as a server's own.
#[derive(Debug)]
struct CaFile {
    certificates: Vec<CertificateDer<'static>>,
    as_authorities: Arc<WebPkiServerVerifier>,
}

impl CaFile {
    fn read(path: &Path, provider: &Arc<CryptoProvider>) -> Result<Self> {
        let certificates = certificates_in(&text::read_file(path, "CA file", PEM_FILE_LIMIT)?);
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let as_authorities =
            WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(provider))
                .build()
                .map_err(|_| {
                    let path = path.display();
                    Error::invalid_input(format!("the CA file {path} holds no PEM certificate"))
                })?;
        Ok(Self {
            certificates,
            as_authorities,
        })
    }
}

impl ServerCertVerifier for CaFile {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use {CertificateError::*, rustls::Error::InvalidCertificate};

        let verifier = &self.as_authorities;
        match verifier.verify_server_cert(certificate, intermediates, host, ocsp_response, now) {
            // A certificate that is itself in the file needs no issuer, and may call itself a CA,
            // as `openssl req -x509` makes it do. Its dates were checked before either of these.
            Err(InvalidCertificate(UnknownIssuer | Other(_) | NotValidForNameContext { .. }))
                if self.certificates.contains(certificate) => {}
            outcome => return outcome,
        }
        match verify_server_name(&ParsedCertificate::try_from(certificate)?, host) {
            // It names no host, and only the holder of its key can finish the handshake.
            Err(InvalidCertificate(NotValidForNameContext { presented, .. }))
                if presented.is_empty() => {}
            outcome => outcome?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        (self.as_authorities).verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        (self.as_authorities).verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.as_authorities.supported_verify_schemes()
    }
}

fn client_certificate(
    settings: &Settings,
    provider: &CryptoProvider,
) -> Result<Option<CertifiedKey>> {
    let paths = (settings.client_cert_file.iter()).chain(&settings.client_key_file);
    let files =
        paths.map(|path| text::read_file(path, "client certificate or key", PEM_FILE_LIMIT));
    let files = files.collect::<Result<Vec<_>>>()?;
    if files.is_empty() {
        return Ok(None);
    }
    let pem = files.join("\n");
    let chain = certificates_in(&pem);
    let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok();
    let key = key.filter(|_| !chain.is_empty()).ok_or_else(|| {
        Error::invalid_input(
            "a client certificate needs a certificate and its key, in PEM and with no passphrase",
        )
    })?;
    let key = provider.key_provider.load_private_key(key);
    let certified = CertifiedKey::new(chain, key.map_err(cannot_set_up)?);
    // rustls cannot compare the keys of a version 1 certificate, which servers accept all the same.
    match certified.keys_match() {
        Err(error @ rustls::Error::InconsistentKeys(_)) => Err(cannot_set_up(error)),
        _ => Ok(Some(certified)),
    }
}

fn certificates_in(pem: &str) -> Vec<CertificateDer<'static>> {
    let certificates = CertificateDer::pem_slice_iter(pem.as_bytes());
    certificates.collect::<Result<_, _>>().unwrap_or_default()
}

fn cannot_set_up(error: rustls::Error) -> Error {
    Error::invalid_input("cannot set up TLS; check the certificates and the key").with_source(error)
}
