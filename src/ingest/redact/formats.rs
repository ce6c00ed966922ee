//! Secrets that their own form, or the command around them, gives away.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::{pattern, values};

/// A pattern's group is the secret. Without a group, the whole match is.
const FORMATS: [&str; 18] = [
    // A private key in PEM, OpenPGP or SSH2 armour. One that is cut off runs to the end of the text.
    r"(?s)-{4,5} ?BEGIN [A-Z0-9 ]*(?:PRIVATE KEY|Static key)[A-Z0-9 ]*-{4,5}.*?(?:-{4,5} ?END [A-Za-z0-9 ]*-{4,5}|$)",
    r"(?s)PuTTY-User-Key-File-.*?(?:Private-MAC: [0-9a-f]+|$)",
    // A JSON Web Token.
    r"(?-u)eyJ[\w-]{4,}(?:\.[\w-]*){2,4}",
    // Tokens whose issuers give them a prefix.
    r"(?x-u) \b (?:
        (?: AKIA | ASIA ) [A-Z0-9]{16} \b                                       # AWS
        | AIza [\w-]{35} | ya29\. [\w.-]{20,} | GOCSPX- [\w-]{20,}              # Google
        | gh[pousr]_ [[:alnum:]]{20,} | github_pat_ \w{20,}                     # GitHub
        | gl (?: pat | dt | rt | ptt | cbt ) - [\w-]{20,}                       # GitLab
        | xox[abeprs]- [0-9] [\w-]{10,} | xapp- [0-9] [\w-]{10,}                # Slack
        | hv[sbr]\. [\w-]{24,}                                                  # Vault
        | sha256~ [\w-]{43}                                                     # OpenShift
        | [sr]k_ (?: live | test ) _ [[:alnum:]]{16,}                           # Stripe
        | sk- (?: ant | proj ) - [\w-]{32,}                                     # Anthropic, OpenAI
        | SG\. [\w-]{22} \. [\w-]{43}                                           # SendGrid
        | (?: npm | hf | glsa | dckr_pat | do[opr]_v1 ) _ [[:alnum:]]{24} [\w-]* # npm, Hugging Face, Grafana, Docker, DigitalOcean
        | pypi-AgE [\w-]{32,}                                                   # PyPI
        | AGE-SECRET-KEY-1 [A-Z0-9]{50,}                                        # age
    )",
    // A Microsoft Entra client secret.
    r"(?-u)\b[\w~.]{3}[78]Q~[\w~.-]{31,34}",
    // Password hashes, as crypt, htpasswd, LDAP and GRUB write them.
    r"(?-u)\$(?:[156y]|2[abxy]|apr1|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*)\$[\w./=,+]+\$[\w./=,+$]{6,}",
    r"(?-u)\{S?SHA(?:256|512)?\}[\w+/=]{20,}|grub\.pbkdf2\.sha512\.[0-9A-F.]+",
    // Webhooks whose path is their only credential.
    r"(?-u)(?:hooks\.slack\.com/(?:services|workflows)|discord(?:app)?\.com/api/webhooks|office\.com/webhookb2)/([\w/@-]+)",
    r#"(?i-u)authorization[\\"']*[ \t]*[:=][ \t\\"']*(?:bearer|basic|token|apikey) +([\w.~+/=-]+)"#,
    r"(?-u)\bBearer +([\w.~+/-]{20,}=*)",
    // Addresses without a scheme: a host with its port, Go's MySQL driver, Oracle's, and a proxy.
    r#"(?:^|[ \n="'])[[:word:].-]+:([[:^space:]&&[^:/@]]+)@[[:word:].-]+:[0-9]{2,5}(?-u:\b)"#,
    r"(?-u:\w):([[:^space:]&&[^:]]+)@(?:tcp|unix)\(",
    r"jdbc:oracle:[a-z]+:[[:word:]]+/([[:^space:]&&[^@]]+)@",
    r#"(?i-u:proxy)["']?(?:,?[[:space:]]*"?value"?)?[ \t]*[=:][ \t"']*(?:[a-z0-9]+://)?[[:word:].-]+:([[:^space:]&&[^/]][[:^space:]]*)@"#,
    // Commands that take a password without naming it.
    r#"(?:curl|wget) [^\n|;]*?(?:-u|--user|--proxy-user)[ =]["']?[[:word:].@-]+:([[:^space:]&&[^"']]+)"#,
    r#"(?:(?:mysql[a-z]*|mariadb) (?:[^\n|;&]*? )?-p|(?:sshpass|(?:oc|docker|podman|az|skopeo) login) (?:[^\n|;&]*? )?-p ?|redis-cli (?:[^\n|;&]*? )?-a |ipmitool [^\n|;&]*?-P )["']?([[:^space:]&&[^"']]+)"#,
    r#"(?-u:\w):([[:^space:]&&[^:"'|]]+)["']? *\| *(?:sudo )?chpasswd"#,
    // Files that put only a space after the name: .netrc, redis.conf and SQL.
    r#"(?:login [[:^space:]]+[[:space:]]+password +|(?m:^)[ \t]*(?:requirepass|masterauth|auth_pass) +"?|(?i-u:identified by|with password|encrypted password) ')([[:^space:]&&[^"']]+)"#,
];

/// A pattern that matches wherever one of the formats does.
pub fn cue() -> String {
    FORMATS.map(|format| format!("(?:{format})")).join("|")
}

pub fn find(text: &str) -> Vec<Range<usize>> {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| RegexSet::new(FORMATS).expect("the patterns are constants"));
    static EACH: LazyLock<[Regex; FORMATS.len()]> = LazyLock::new(|| FORMATS.map(pattern));
    let mut secrets = Vec::new();
    for format in SET.matches(text) {
        for found in EACH[format].captures_iter(text) {
            let secret = found.get(1).unwrap_or(found.get_match());
            if !values::is_placeholder(secret.as_str()) && !secret.as_str().starts_with("{{") {
                secrets.push(secret.range());
            }
        }
    }
    secrets
}
