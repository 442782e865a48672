//! The in-toto test-result statement, and the DSSE envelope that carries it with its signature.

use std::collections::BTreeMap;

use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};
use base64::prelude::Engine;
use serde::{Deserialize, Serialize};

use super::{Acceptance, Findings, MAPPING, PrivateKey, PublicKey, SCOPE};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "https://in-toto.io/attestation/test-result/v0.1";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Statement {
    #[serde(rename = "_type")]
    kind: String,
    /// Every file of the bundle but the envelope.
    pub(super) subject: Vec<Resource>,
    predicate_type: String,
    pub(super) predicate: Predicate,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Resource {
    pub(super) name: String,
    digest: Digest,
}

#[derive(Serialize, Deserialize)]
struct Digest {
    sha256: String,
}

/// The tests are the lines of the checklist.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Predicate {
    pub(super) result: String,
    configuration: Vec<Resource>,
    pub(super) passed_tests: Vec<String>,
    pub(super) warned_tests: Vec<String>,
    pub(super) failed_tests: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signed>,
}

#[derive(Serialize, Deserialize)]
struct Signed {
    sig: String,
}

impl Statement {
    /// `files` has each file's digest under its name.
    pub(super) fn of(findings: Findings<'_>, files: &BTreeMap<String, String>) -> Self {
        let resource = |(name, digest): (&String, &String)| Resource {
            name: name.clone(),
            digest: Digest { sha256: digest.trim_start_matches("sha256:").to_owned() },
        };
        let ids = |status| findings.lines(status).map(|line| line.id.to_owned()).collect();
        let result = match findings.status() {
            Acceptance::Met => "PASSED",
            Acceptance::NotMeasured => "WARNED",
            Acceptance::NotMet => "FAILED",
        };
        Self {
            kind: STATEMENT_TYPE.to_owned(),
            subject: files.iter().map(resource).collect(),
            predicate_type: PREDICATE_TYPE.to_owned(),
            predicate: Predicate {
                result: result.to_owned(),
                configuration: [MAPPING, SCOPE]
                    .iter()
                    .filter_map(|name| files.get_key_value(*name))
                    .map(resource)
                    .collect(),
                passed_tests: ids(Acceptance::Met),
                warned_tests: ids(Acceptance::NotMeasured),
                failed_tests: ids(Acceptance::NotMet),
            },
        }
    }
}

impl Resource {
    pub(super) fn digest(&self) -> String {
        format!("sha256:{}", self.digest.sha256)
    }
}

impl Envelope {
    /// With no key it has no signature.
    pub(super) fn around(statement: &Statement, key: Option<&PrivateKey>) -> serde_json::Result<Self> {
        let payload = serde_json::to_vec(statement)?;
        let sign = |key: &PrivateKey| Signed { sig: STANDARD.encode(key.sign(&signed_bytes(PAYLOAD_TYPE, &payload))) };
        Ok(Self {
            payload_type: PAYLOAD_TYPE.to_owned(),
            signatures: key.map(sign).into_iter().collect(),
            payload: STANDARD.encode(payload),
        })
    }

    pub(super) fn has_signature(&self) -> bool {
        !self.signatures.is_empty()
    }

    pub(super) fn is_signed_by(&self, key: &PublicKey) -> bool {
        let Some(message) = decode(&self.payload).map(|it| signed_bytes(&self.payload_type, &it)) else { return false };
        self.signatures.iter().filter_map(|it| decode(&it.sig)).any(|signature| key.has_signed(&message, &signature))
    }

    /// The statement, unless the envelope carries something else.
    pub(super) fn statement(&self) -> Option<Statement> {
        let statement: Statement = serde_json::from_slice(&decode(&self.payload)?).ok()?;
        let types = [self.payload_type.as_str(), &statement.kind, &statement.predicate_type];
        (types == [PAYLOAD_TYPE, STATEMENT_TYPE, PREDICATE_TYPE]).then_some(statement)
    }
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len()).as_bytes(), payload].concat()
}

/// DSSE allows either alphabet.
fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD_PAD_INDIFFERENT.decode(text).or_else(|_| URL_SAFE_PAD_INDIFFERENT.decode(text)).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_signed_bytes_are_those_of_the_specification() {
        let bytes = super::signed_bytes("http://example.com/HelloWorld", b"hello world");
        assert_eq!(bytes, b"DSSEv1 29 http://example.com/HelloWorld 11 hello world");
    }
}
