//! Cipher suites (22.15.2), and the keys of a session (13.28 to 13.32).

use aws_lc_rs::{
    cipher::{AES_128, DecryptingKey, DecryptionContext, EncryptingKey, EncryptionContext, UnboundCipherKey},
    hmac,
};

const BLOCK: usize = 16;

/// Both suites encrypt with AES-CBC-128. They differ in the hash.
#[derive(Clone, Copy, Debug)]
pub struct Suite {
    /// The numbers of the authentication, integrity and confidentiality algorithms.
    pub algorithms: [u8; 3],
    hash: hmac::Algorithm,
    signature_length: usize,
}

impl Suite {
    pub const THREE: Self =
        Self { algorithms: [1, 1, 1], hash: hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, signature_length: 12 };
    pub const SEVENTEEN: Self = Self { algorithms: [3, 4, 1], hash: hmac::HMAC_SHA256, signature_length: 16 };

    pub fn hmac(self, key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
        hmac::sign(&hmac::Key::new(self.hash, key), &parts.concat()).as_ref().to_vec()
    }

    /// The HMAC, cut to the length that packets carry.
    pub fn signature(self, key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
        self.hmac(key, parts)[..self.signature_length].to_vec()
    }
}

pub struct Keys {
    suite: Suite,
    integrity: Vec<u8>,
    confidentiality: Vec<u8>,
}

impl Keys {
    pub fn derive(suite: Suite, session_key: &[u8]) -> Self {
        // The constants have 20 bytes even where the hash has 32.
        let [integrity, confidentiality] = [1, 2].map(|byte| suite.hmac(session_key, &[&[byte; 20]]));
        Self { suite, integrity, confidentiality }
    }

    pub fn sign(&self, bytes: &[u8]) -> Vec<u8> {
        self.suite.signature(&self.integrity, &[bytes])
    }

    /// Returns the bytes before the signature, if it is right.
    pub fn verify<'a>(&self, signed: &'a [u8]) -> Option<&'a [u8]> {
        let (bytes, signature) = signed.split_at(signed.len().checked_sub(self.suite.signature_length)?);
        aws_lc_rs::constant_time::verify_slices_are_equal(&self.sign(bytes), signature).ok().map(|()| bytes)
    }

    pub fn encrypt(&self, plain: &[u8]) -> Vec<u8> {
        let padding = (BLOCK - 1 - plain.len() % BLOCK) as u8;
        let mut blocks: Vec<u8> = plain.iter().copied().chain(1..=padding).chain([padding]).collect();
        let iv: [u8; BLOCK] = rand::random();
        EncryptingKey::cbc(self.aes_key())
            .and_then(|key| key.less_safe_encrypt(&mut blocks, EncryptionContext::Iv128(iv.into())))
            .expect("the input is whole blocks");
        [&iv[..], &blocks].concat()
    }

    pub fn decrypt(&self, payload: &[u8]) -> Option<Vec<u8>> {
        let (iv, blocks) = payload.split_first_chunk::<BLOCK>()?;
        let mut plain = blocks.to_vec();
        let key = DecryptingKey::cbc(self.aes_key()).ok()?;
        key.decrypt(&mut plain, DecryptionContext::Iv128(iv.into())).ok()?;
        let padding = plain.pop()?;
        plain.truncate(plain.len().checked_sub(padding.into())?);
        Some(plain)
    }

    fn aes_key(&self) -> UnboundCipherKey {
        UnboundCipherKey::new(&AES_128, &self.confidentiality[..BLOCK]).expect("the key has 128 bits")
    }
}
