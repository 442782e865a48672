//! Ed25519 keys in the PEM files that OpenSSL writes. No error quotes any part of a key.

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::pkcs8::spki::SubjectPublicKeyInfoRef;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePublicKey, ObjectIdentifier, PrivateKeyInfoRef};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

pub struct PrivateKey(SigningKey);

pub struct PublicKey(VerifyingKey);

/// Why a text is not the key that is needed. Each completes a sentence that begins with where the text came from.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("holds no key in PEM form")]
    NotPem,
    #[error("holds more than one key")]
    Several,
    #[error("holds a key that is cut short or damaged")]
    Damaged,
    #[error("holds an encrypted key")]
    Encrypted,
    #[error("holds {0}, and not an Ed25519 key as OpenSSL writes it")]
    OtherType(&'static str),
    #[error("holds a public key, which cannot sign")]
    Public,
    #[error("holds a private key, which a verifier should not have")]
    Private,
}

impl PrivateKey {
    pub fn from_pem(text: &str) -> Result<Self, KeyError> {
        let der = match block(text)? {
            ("PRIVATE KEY", body) => decode(body)?,
            ("PUBLIC KEY", _) => return Err(KeyError::Public),
            (label, _) => return Err(other_label(label)),
        };
        let algorithm = || PrivateKeyInfoRef::try_from(&der[..]).ok().map(|info| info.algorithm.oid);
        SigningKey::from_pkcs8_der(&der).map(Self).map_err(|_| other_algorithm(algorithm()))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(super) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl PublicKey {
    pub fn from_pem(text: &str) -> Result<Self, KeyError> {
        let der = match block(text)? {
            ("PUBLIC KEY", body) => decode(body)?,
            (label, _) if label.ends_with("PRIVATE KEY") => return Err(KeyError::Private),
            (label, _) => return Err(other_label(label)),
        };
        let algorithm = || SubjectPublicKeyInfoRef::try_from(&der[..]).ok().map(|info| info.algorithm.oid);
        VerifyingKey::from_public_key_der(&der).map(Self).map_err(|_| other_algorithm(algorithm()))
    }

    /// The digest of the key in DER form.
    pub fn fingerprint(&self) -> String {
        crate::digest(self.0.to_public_key_der().map(|der| der.into_vec()).unwrap_or_default())
    }

    pub(super) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature).is_ok_and(|signature| self.0.verify_strict(message, &signature).is_ok())
    }
}

/// The label and the body. As for OpenSSL, whatever stands around the block is no part of it.
fn block(text: &str) -> Result<(&str, &str), KeyError> {
    let mut blocks = text.split("-----BEGIN ").skip(1).filter(|block| !block.starts_with("EC PARAMETERS"));
    let is_ssh = text.trim_start().starts_with("ssh-");
    let first = blocks.next().ok_or(if is_ssh { KeyError::OtherType("an OpenSSH key") } else { KeyError::NotPem })?;
    if blocks.next().is_some() {
        return Err(KeyError::Several);
    }
    let (label, rest) = first.split_once("-----").ok_or(KeyError::Damaged)?;
    Ok((label, rest.split_once("-----END ").ok_or(KeyError::Damaged)?.0))
}

/// A store of secrets may have turned the line breaks into spaces or into `\n`.
fn decode(body: &str) -> Result<Vec<u8>, KeyError> {
    BASE64_STANDARD
        .decode(body.replace("\\n", "").split_whitespace().collect::<String>())
        .map_err(|_| KeyError::Damaged)
}

fn other_label(label: &str) -> KeyError {
    match label.split(' ').next().unwrap_or_default() {
        "ENCRYPTED" if label == "ENCRYPTED PRIVATE KEY" => KeyError::Encrypted,
        "ENCRYPTED" => KeyError::OtherType("a key in cosign's own form"),
        "OPENSSH" => KeyError::OtherType("an OpenSSH key"),
        "RSA" => KeyError::OtherType("an RSA key"),
        "EC" => KeyError::OtherType("an ECDSA key"),
        "PGP" => KeyError::OtherType("an OpenPGP key"),
        "CERTIFICATE" => KeyError::OtherType("a certificate"),
        _ => KeyError::OtherType("something else"),
    }
}

fn other_algorithm(algorithm: Option<ObjectIdentifier>) -> KeyError {
    match algorithm.map(|oid| oid.to_string()).as_deref() {
        None | Some("1.3.101.112") => KeyError::Damaged,
        Some("1.2.840.113549.1.1.1") => KeyError::OtherType("an RSA key"),
        Some("1.2.840.10045.2.1") => KeyError::OtherType("an ECDSA key"),
        Some("1.3.101.110") => KeyError::OtherType("an X25519 key"),
        Some("1.3.101.113") => KeyError::OtherType("an Ed448 key"),
        Some(_) => KeyError::OtherType("a key of another type"),
    }
}
