//! Tokens signed with the site's HS256 key, as slurmctld signs them.

use std::collections::BTreeSet;

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use secrecy::SecretString;
use serde_json::{Value, json};

use super::UserIds;
use crate::model::Timestamp;

/// Makes a token for `user` that expires `lifespan` seconds from now. `key` is the key file's bytes.
pub(crate) fn sign(key: &[u8], user: &str, ids: Option<&UserIds>, lifespan: i64) -> SecretString {
    let now = Timestamp::now().unix();
    let mut claims = json!({"iat": now, "exp": now.saturating_add(lifespan), "sun": user});
    if let Some(ids) = ids {
        let gids: BTreeSet<&u32> = ids.groups.iter().chain([&ids.gid]).collect();
        claims["uid"] = ids.uid.into();
        claims["gid"] = ids.gid.into();
        // Slurm refuses an empty `gecos`.
        claims["id"] =
            json!({"name": user, "gecos": user, "dir": ids.home, "shell": ids.shell, "gids": gids});
    }
    sign_claims(key, &claims)
}

pub(crate) fn sign_claims(key: &[u8], claims: &Value) -> SecretString {
    let signed = format!(
        "{}.{}",
        BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"HS256","typ":"JWT"}"#),
        BASE64_URL_SAFE_NO_PAD.encode(claims.to_string())
    );
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), signed.as_bytes());
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)).into()
}
