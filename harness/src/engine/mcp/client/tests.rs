//! The client against scripted answers.

use super::*;

const SECOND: Duration = Duration::from_secs(1);

fn client(era: Era, request: Request) -> Client {
    Client::new(McpScript { era, request, root: None, start_up: 5 * SECOND, timeout: 2 * SECOND, settle: SECOND })
}

fn sent(client: &mut Client) -> Vec<Value> {
    serde_json::Deserializer::from_slice(&client.take_output()).into_iter().map(Result::unwrap).collect()
}

/// One byte at a time, as a pipe may deliver it.
fn say(client: &mut Client, mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    format!("{message}\r\n").bytes().for_each(|byte| client.hear(&[byte], SECOND));
}

fn answer(client: &mut Client, result: Value) {
    say(client, json!({"id": client.asked.0, "result": result}));
}

fn opened(request: Request) -> Client {
    let mut client = client(Era::Modern, request);
    answer(&mut client, json!({"supportedVersions": [MODERN_VERSION]}));
    client.take_output();
    client
}

fn calling() -> Client {
    opened(Request::Calls(vec![call("echo", None)]))
}

fn call(tool: &str, should_fail: Option<bool>) -> Call {
    Call { tool: tool.to_owned(), input: serde_json::Map::new(), timeout: 2 * SECOND, output_schema: None, should_fail }
}

fn fault(client: &Client) -> String {
    client.transcript().outcome.unwrap_err().to_string()
}

#[test]
fn an_error_to_discover_leads_to_the_handshake() {
    let mut client = client(Era::Modern, Request::List);
    say(&mut client, json!({"id": 1, "error": {"code": NO_SUCH_METHOD}}));
    answer(&mut client, json!({"protocolVersion": "2024-11-05"}));
    let sent = sent(&mut client);
    let methods: Vec<_> = sent.iter().map(|message| &message["method"]).collect();
    assert_eq!(methods, ["server/discover", "initialize", "notifications/initialized", "tools/list"]);
    assert!(sent[0]["params"]["_meta"].is_object() && sent[3]["params"]["_meta"].is_null());
    assert_eq!(client.transcript().opened.unwrap().version, "2024-11-05");
}

#[test]
fn a_server_that_wants_another_version_gets_no_handshake() {
    let error = json!({"id": 1, "error": {"code": UNSUPPORTED_VERSION, "data": {"supported": ["2099-01-01"]}}});
    for message in [error, json!({"id": 1, "result": {"supportedVersions": ["2099-01-01"]}})] {
        let mut client = client(Era::Modern, Request::List);
        say(&mut client, message);
        assert!(fault(&client).contains("2099-01-01"));
        assert_eq!(sent(&mut client).len(), 1);
    }
}

#[test]
fn a_list_that_changes_on_the_way_is_read_again() {
    let mut client = opened(Request::List);
    answer(&mut client, json!({"tools": [{"name": "old"}], "nextCursor": ""}));
    assert_eq!(sent(&mut client)[0]["params"]["cursor"], "");
    say(&mut client, json!({"method": "notifications/tools/list_changed"}));
    answer(&mut client, json!({"tools": []}));
    answer(&mut client, json!({"tools": [{"name": "new"}]}));
    let new = Listed { name: "new".to_owned(), definition: json!({"name": "new"}) };
    assert_eq!(client.transcript().outcome, Ok(Answer::Tools(vec![new])));
}

#[test]
fn a_list_with_a_nameless_tool_is_no_list() {
    let mut client = opened(Request::List);
    answer(&mut client, json!({"tools": [{"name": "a"}, {"title": "b"}]}));
    assert!(fault(&client).contains("no usable name"));
}

#[test]
fn only_the_response_to_the_request_answers_it() {
    let mut client = calling();
    say(&mut client, json!({"id": 2, "method": "ping"}));
    say(&mut client, json!({"id": "x", "method": "roots/list"}));
    say(&mut client, json!({"id": 1, "result": {"content": []}}));
    client.hear(b"{\"id\": 2, \"result\": {\"content\": []}}\n", SECOND);
    assert!(!client.is_finished() && client.transcript().noise.is_some());
    let sent = sent(&mut client);
    assert_eq!((&sent[0]["result"], &sent[1]["error"]["code"]), (&json!({}), &json!(NO_SUCH_METHOD)));
    client.hear(br#"[{"jsonrpc": "2.0", "id": 2, "result": {"content": []}}]"#, SECOND);
    client.hear_end(SECOND);
    assert_eq!(client.transcript().outcome, Ok(Answer::Success(json!({"content": []}))));
}

#[test]
fn what_never_reached_the_tool_is_neither_its_success_nor_its_error() {
    let outcome = |message| {
        let mut client = calling();
        say(&mut client, message);
        assert!(client.is_finished());
        client.transcript().outcome
    };
    assert!(outcome(json!({"id": 2, "result": {}})).is_err());
    assert!(outcome(json!({"id": 2, "result": {"resultType": "input_required", "content": []}})).is_err());
    assert!(outcome(json!({"id": 2, "error": {"code": NO_SUCH_METHOD}})).is_err());
    assert!(outcome(json!({"id": null, "error": {"code": -32700}})).is_err());
    assert!(matches!(outcome(json!({"id": 2, "error": {"code": -32602}})), Ok(Answer::ProtocolError { .. })));
    assert!(matches!(outcome(json!({"id": 2, "result": {"isError": true}})), Ok(Answer::Error(_))));
}

#[test]
fn a_call_is_repeated_with_the_servers_state_unless_it_needs_input_or_never_ends() {
    let again = json!({"resultType": "input_required", "requestState": "s"});
    let mut client = calling();
    answer(&mut client, again.clone());
    let params = sent(&mut client)[0]["params"].clone();
    assert_eq!((&params["name"], &params["requestState"]), (&json!("echo"), &json!("s")));
    answer(&mut client, json!({"content": []}));
    assert!(client.transcript().outcome.is_ok());

    let (mut endless, mut asking) = (calling(), calling());
    (0..=MOST_REPEATS).for_each(|_| answer(&mut endless, again.clone()));
    answer(&mut asking, json!({"resultType": "input_required", "requestState": "s", "inputRequests": {"a": {}}}));
    assert!(fault(&endless).contains("more input") && fault(&asking).contains("more input"));
}

#[test]
fn a_call_is_timed_from_its_request_and_a_late_answer_does_not_count() {
    let mut client = calling();
    client.check_time(3 * SECOND);
    assert!(!client.is_finished());
    client.check_time(4 * SECOND);
    answer(&mut client, json!({"content": []}));
    assert_eq!(fault(&client), "the server did not answer `tools/call` within 2s");
    client.cancel();
    assert_eq!(sent(&mut client)[0]["params"]["requestId"], 2);
}

#[test]
fn binary_parts_of_a_reply_are_decoded_for_the_token_search() {
    let mut client = calling();
    answer(&mut client, json!({"content": [{"data": "b25l"}, {"text": "b25l"}, {"resource": {"blob": "dHdvIQ=="}}]}));
    assert_eq!(client.transcript().blobs().collect::<Vec<_>>(), [&b"one"[..], b"two!"]);
}

#[test]
fn the_outcome_is_the_own_calls_answer_unless_a_step_goes_wrong() {
    let outcome = |results: &[Value]| {
        let mut client = opened(Request::Calls(vec![call("a", Some(false)), call("own", None), call("b", Some(true))]));
        results.iter().for_each(|result| answer(&mut client, result.clone()));
        client.check_time(9 * SECOND);
        client.transcript().outcome.map_err(|fault| fault.to_string())
    };
    let (fine, own, error) = (json!({"content": []}), json!({"content": [1]}), json!({"isError": true}));
    assert_eq!(outcome(&[fine.clone(), own.clone(), error.clone()]), Ok(Answer::Success(own.clone())));
    assert!(outcome(&[error]).unwrap_err().starts_with("step 1 (`a`) went wrong: the server answered with an error"));
    assert!(outcome(&[]).unwrap_err().starts_with("step 1 (`a`) went wrong: the server did not answer"));
    assert!(outcome(&[fine.clone(), own, fine]).unwrap_err().starts_with("step 3 (`b`) went wrong: it should fail"));
}

#[test]
fn a_success_must_fit_the_output_schema() {
    let outcome = |result| {
        let output_schema = Some(json!({"type": "object", "required": ["n"]}));
        let mut client = opened(Request::Calls(vec![Call { output_schema, ..call("a", None) }]));
        answer(&mut client, result);
        client.transcript().outcome
    };
    assert!(outcome(json!({"structuredContent": {"n": 1}})).is_ok() && outcome(json!({"isError": true})).is_ok());
    assert!(outcome(json!({"structuredContent": {}})).is_err() && outcome(json!({"content": []})).is_err());
}

#[test]
fn a_root_is_given_to_a_call_that_asks_for_it() {
    let mut client = calling();
    client.mcp.root = Some("/a b".to_owned());
    answer(&mut client, json!({"resultType": "input_required", "inputRequests": {"r": {"method": "roots/list"}}}));
    assert_eq!(sent(&mut client)[0]["params"]["inputResponses"]["r"], json!({"roots": [{"uri": "file:///a%20b"}]}));
}
