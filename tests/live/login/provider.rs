//! An identity provider, which signs RS256 tokens with a key of its own.

use std::{fs, process::Command};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Provider(TempDir);

impl Provider {
    pub fn new() -> Self {
        let provider = Self(TempDir::new().unwrap());
        provider.openssl("genrsa -out key.pem 2048");
        provider
    }

    /// The public key, as slurm.conf's `jwks` wants it.
    pub fn jwks(&self) -> String {
        let line = String::from_utf8(self.openssl("rsa -in key.pem -noout -modulus")).unwrap();
        let digits = line.trim().trim_start_matches("Modulus=");
        let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
        let modulus: Vec<u8> = (0..digits.len()).step_by(2).map(byte).collect();
        let key = json!({"alg": "RS256", "kty": "RSA", "kid": "one", "e": "AQAB",
                         "n": BASE64.encode(modulus)});
        json!({"keys": [key]}).to_string()
    }

    pub fn sign(&self, claims: &Value) -> String {
        let header = BASE64.encode(r#"{"alg":"RS256","typ":"JWT","kid":"one"}"#);
        let signed = format!("{header}.{}", BASE64.encode(claims.to_string()));
        fs::write(self.0.path().join("signed"), &signed).unwrap();
        let signature = self.openssl("dgst -sha256 -sign key.pem signed");
        format!("{signed}.{}", BASE64.encode(signature))
    }

    fn openssl(&self, arguments: &str) -> Vec<u8> {
        let mut command = Command::new("openssl");
        command.args(arguments.split(' ')).current_dir(&self.0);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    }
}
