import ssl

import pytest
import trustme


@pytest.mark.parametrize("trusted", [True, False])
def test_a_collector_is_trusted_through_ssl_cert_file(cli, new_web, tmp_path, trusted):
    ca, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(context)
    (ca if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    collector = new_web(tls=context)
    collector["*"] = b""
    cli(
        "search",
        "x",
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.url,
        SSL_CERT_FILE=tmp_path / "ca.pem",
        REQUESTS_CA_BUNDLE=tmp_path / "other.pem",
    )
    paths = {request.path for request in collector.requests}
    assert paths == ({"/v1/traces", "/v1/metrics"} if trusted else set())


@pytest.mark.parametrize("with_base", [True, False])
def test_traces_go_to_their_own_endpoint(cli, site, with_base):
    site["*"] = b""
    cli(
        "search",
        "x",
        OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"{site.url}/spans",
        OTEL_EXPORTER_OTLP_ENDPOINT=site.url if with_base else None,
    )
    assert {r.path for r in site.requests} == {"/spans", *["/v1/metrics"] * with_base}
