use super::*;

fn secret_fields() -> Vec<Value> {
    vec![
        json!({"token": SECRET, "db_password": SECRET, "adminpassword": SECRET, "password_prod": SECRET, "dbPwd": SECRET}),
        json!({"clientSecret": SECRET, "secret": SECRET, "secretKey": SECRET, "token_gitlab": SECRET, "X-Api-Key": SECRET}),
        json!({"tokens": [SECRET], "passwords": {"ann": SECRET}, "password": {"value": SECRET}}),
        json!({"credentials": {"username": "ops1", "key": SECRET, "admin": SECRET, "provider": "aws", "renewal": "daily"}}),
        json!({"env": [{"name": "DB_PASSWORD", "value": SECRET}, {"name": "TEAM", "value": "ops"}]}),
        json!({"env": [{"name": "HTTP_PROXY", "value": "me:hunter2@h:3128"}]}),
        json!({"args": ["--user", "ops", "--password", SECRET, "--token=hunter2", "--password-stdin", "quay1"]}),
        json!({"kind": "Secret", "metadata": {"name": "a"}, "data": {"name": SECRET}, "type": "Opaque"}),
        json!({"users": [{"name": "admin", "user": {"client-key-data": SECRET, "client-certificate-data": "AAAA"}}]}),
        json!({"auths": {"quay.io": {"auth": SECRET, "email": "ops@example.com"}}}),
        json!({"headers": {"Authorization": SECRET, "Accept": "*/*"}}),
    ]
}

#[test]
fn a_secret_field_goes() {
    check(secret_fields());
    check([json!({"command": ["curl", "-u", "ops:hunter2", "h"], "args": ["mysql", 1, "-phunter2"]})]);
}

#[test]
fn and_so_it_does_from_json_and_yaml_in_a_string() {
    check(secret_fields().iter().map(|fields| json!(format!("{fields:#}"))));
    let flat =
        secret_fields().into_iter().filter(|fields| fields.get("tokens").or(fields.get("credentials")).is_none());
    check(flat.map(|fields| json!(serde_saphyr::to_string(&fields).unwrap())));
}

#[test]
fn what_is_no_secret_stays() {
    check([
        json!({"secret": {"secretName": "tls", "defaultMode": 420, "items": [{"key": "tls.crt", "path": "cert"}]}}),
        json!({"secret": {"name": "a1", "key": "b1"}, "imagePullSecrets": [{"name": "quay1"}], "pullSecret": "quay1"}),
        json!({"serviceAccountToken": {"audience": "sts1", "expirationSeconds": 3607, "path": "token"}}),
        json!({"valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}, "name": "DB_PASSWORD"}),
        json!({"secretKey": "password", "remoteRef": {"key": "prod/db"}, "existingSecret": "db1", "passwordKey": "db-password"}),
        json!({"automationDef": {"secret": "aap2"}, "tower_auth_secret": "aap2", "secret": "tower"}),
        json!({"authorization-mode": "Node,RBAC", "secret-store": "vault", "tokenConfig": {"accessTokenInactivityTimeout": "10m0s"}}),
        json!({"credentialsMode": "Manual", "authorization": "RBAC", "auth": "kubernetes", "secretsEncryption": "aescbc"}),
        json!({"password_encryption": "md5", "maxTokens": "4096", "authorization": "Node,RBAC"}),
        json!({"passwordFile": "pw1", "password": "/run/secrets/db", "token": "https://example.com/oauth/token"}),
        json!({"privateKey": {"algorithm": "RSA", "encoding": "PKCS1", "size": 2048, "rotationPolicy": "Always"}}),
        json!({"password": 1234, "token": true, "apiKey": null, "secret": "", "useToken": "false"}),
        json!({"password": "$(DB_PASSWORD)", "token": "{{hub fromSecret \"a\" \"b\" \"c\" hub}}"}),
        json!({"labels": {"token": "a1"}, "selector": {"secret": "a1"}, "checksum/secret": "9f86d081884c7d659a2feaa0c55ad015"}),
        json!({"tolerations": [{"key": "token", "value": "a1", "effect": "NoSchedule"}]}),
        json!({"noProxy": ".example.com,h:443,fd00::/8", "httpProxy": "http://h:3128", "bypass": "a1"}),
    ]);
}

#[test]
fn a_proxy_loses_its_password_however_that_is_written() {
    let given = json!({"httpsProxy": "http://me:a#b/c?d@e@h:3128/", "HTTP_PROXY": "me:a#b@h"});
    assert_eq!(redacted(given), json!({"httpsProxy": "http://me:REDACTED@h:3128/", "HTTP_PROXY": "me:REDACTED@h"}));
}

#[test]
fn a_configured_path_loses_its_strings_and_keeps_their_types() {
    let settings = RedactionSettings { paths: vec!["spec".parse().unwrap()], ..RedactionSettings::default() };
    let mut object = json!({"spec": {"a": ["x", 1, true], "at": "2025-01-01T00:00:00Z"}});
    Redactor::new(&[], &settings).redact(CATALOG.named("Agent").unwrap(), &mut object);
    assert_eq!(object, json!({"spec": {"a": [REDACTED, 1, true], "at": "1970-01-01T00:00:00Z"}}));
}

#[test]
fn a_copy_in_any_annotation_loses_the_kinds_secrets() {
    let with_copy = |copy: &str| json!({"metadata": {"annotations": {"example.com/copy": copy}}});
    let spec = json!({"approved": true, "installerArgs": SECRET});
    let whole = json!({"kind": "Agent", "spec": spec}).to_string();
    for copy in [&whole, &spec.to_string(), &with_copy(&whole).to_string()] {
        assert_eq!(redacted_as("Agent", with_copy(copy)), without_secret(&with_copy(copy)));
    }
    for copy in [&base64(&whole), &base64(gzip(&whole)), "spec:\n  installerArgs: hunter2\n"] {
        assert_eq!(redacted_as("Agent", with_copy(copy)), with_copy(REDACTED));
    }
}

#[test]
fn a_mapping_copies_no_secret_from_its_owner() {
    for (owner, path, value) in [
        ("Secret", ".data.admin", SECRET),
        ("ConfigMap", ".data.admin", "a1"),
        ("Database", ".spec.credentials.admin", SECRET),
        ("Database", r#".spec.env[?(@.name=="DB_PASSWORD")].value"#, SECRET),
        ("Database", r#".spec.containers[?(@.name=="token-service")].admin"#, "a1"),
        ("Database", ".spec.secretName", "a1"),
    ] {
        let copy = json!({"ownerPath": path, "value": {"admin": value}});
        check([json!({"owner": {"kind": owner, "name": "db"}, "ownerValues": [copy]})]);
    }
}
