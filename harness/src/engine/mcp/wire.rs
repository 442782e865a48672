//! The JSON-RPC messages that the client sends, and the reading of those that it gets.

use serde_json::{Value, json};

use super::{Answer, Era, Listed, McpScript};
use crate::config::Schema;

pub(super) const MODERN_VERSION: &str = "2026-07-28";
/// The newest comes first.
pub(super) const LEGACY_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub(super) const LIST_ROOTS: &str = "roots/list";
pub(super) const NO_SUCH_METHOD: i64 = -32601;
pub(super) const UNSUPPORTED_VERSION: i64 = -32022;
/// The server wants something of the client before it carries out a call: a capability, or a visit to a URL.
pub(super) const UNMET_CONDITIONS: [i64; 2] = [-32021, -32042];

pub(super) enum Incoming {
    /// The id is null if the server could not read the request.
    Response {
        id: Value,
        outcome: Result<Value, RpcError>,
    },
    Request {
        id: Value,
        method: String,
    },
    Notification {
        method: String,
    },
}

pub(super) struct RpcError {
    pub(super) code: Option<i64>,
    pub(super) text: String,
    pub(super) data: Value,
}

/// Nothing if the line is no JSON-RPC. Revision 2025-03-26 allows a batch.
pub(super) fn read(line: &[u8]) -> Option<Vec<Incoming>> {
    match serde_json::from_slice(line).ok()? {
        Value::Array(batch) if !batch.is_empty() => batch.into_iter().map(read_one).collect(),
        single => Some(vec![read_one(single)?]),
    }
}

fn read_one(message: Value) -> Option<Incoming> {
    let Value::Object(mut members) = message else { return None };
    members.get("jsonrpc").filter(|version| *version == "2.0")?;
    let id = members.remove("id").unwrap_or_default();
    if let Some(Value::String(method)) = members.remove("method") {
        return Some(if id.is_null() { Incoming::Notification { method } } else { Incoming::Request { id, method } });
    }
    let outcome = match members.remove("error").filter(|error| !error.is_null()) {
        Some(error) => Err(RpcError {
            code: error["code"].as_i64(),
            text: format!("{} (code {})", error["message"].as_str().unwrap_or_default(), error["code"]),
            data: error["data"].clone(),
        }),
        None => Ok(members.remove("result")?),
    };
    Some(Incoming::Response { id, outcome })
}

pub(super) fn request(mcp: &McpScript, id: u64, method: &str, mut params: Value) -> Value {
    if mcp.era == Era::Modern {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": MODERN_VERSION,
            "io.modelcontextprotocol/clientCapabilities": capabilities(mcp),
            "io.modelcontextprotocol/clientInfo": client_info(),
        });
    }
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub(super) fn initialize_params(mcp: &McpScript) -> Value {
    json!({"protocolVersion": LEGACY_VERSIONS[0], "capabilities": capabilities(mcp), "clientInfo": client_info()})
}

fn capabilities(mcp: &McpScript) -> Value {
    if mcp.root.is_some() { json!({"roots": {}}) } else { json!({}) }
}

fn roots(root: &str) -> Value {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let encoded = |byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    json!({"roots": [{"uri": format!("file://{}", String::from_iter(root.bytes().map(encoded)))}]})
}

fn client_info() -> Value {
    json!({"name": "sandproof", "version": env!("CARGO_PKG_VERSION")})
}

pub(super) fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

/// The client serves a ping, and its `root` if it has one.
pub(super) fn response(id: &Value, method: &str, root: Option<&str>) -> Value {
    match (method, root) {
        ("ping", _) => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
        (LIST_ROOTS, Some(root)) => json!({"jsonrpc": "2.0", "id": id, "result": roots(root)}),
        _ => json!({"jsonrpc": "2.0", "id": id, "error": {"code": NO_SUCH_METHOD, "message": "Method not found"}}),
    }
}

/// The tools of one page and the cursor of the next. The error is the page's flaw.
pub(super) fn page(result: &Value) -> Result<(Vec<Listed>, Option<&Value>), String> {
    let listed = |definition: &Value| {
        let name = definition["name"].as_str().filter(|name| !name.is_empty() && !name.contains(char::is_control));
        let name = name.ok_or("has a tool with no usable name")?.to_owned();
        Ok(Listed { name, definition: definition.clone() })
    };
    let tools = result["tools"].as_array().ok_or("has no list of tools")?;
    let cursor = result.get("nextCursor").filter(|cursor| !cursor.is_null());
    Ok((tools.iter().map(listed).collect::<Result<_, String>>()?, cursor))
}

/// What to add to a call whose result wants it made again: with the server's state, the client's `root`, or both.
/// Nothing if it asks for any other input.
pub(super) fn params_to_repeat(result: &Value, root: Option<&str>) -> Option<Value> {
    let requests = result["inputRequests"].as_object().into_iter().flatten();
    let answer = |(key, request): (&String, &Value)| {
        Some((key.clone(), roots(root.filter(|_| request["method"] == LIST_ROOTS)?)))
    };
    let responses: serde_json::Map<_, _> = requests.map(answer).collect::<Option<_>>()?;
    let state = result["requestState"].as_str().map(|state| ("requestState", Value::from(state)));
    let params: Vec<_> =
        state.into_iter().chain((!responses.is_empty()).then(|| ("inputResponses", responses.into()))).collect();
    (result["resultType"] == "input_required" && !params.is_empty()).then(|| params.into_iter().collect())
}

/// The error is the result's flaw.
pub(super) fn call_answer(result: Value, output_schema: Option<&Value>) -> Result<Answer, String> {
    match &result["resultType"] {
        Value::Null => {}
        kind if kind == "complete" => {}
        kind if kind == "input_required" => return Err("asks for more input, which sandproof cannot give".to_owned()),
        _ => return Err("has an unknown `resultType`".to_owned()),
    }
    if result["isError"] == true {
        let texts = result["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
        Ok(Answer::Error(texts.collect::<Vec<_>>().join("\n")))
    } else if result["content"].is_array() || !result["structuredContent"].is_null() {
        output_schema.and_then(|schema| misfit(&result, schema)).map_or(Ok(Answer::Success(result)), Err)
    } else {
        Err("has no content".to_owned())
    }
}

/// How a success departs from its tool's `outputSchema`. A client that checks this gives the agent an error.
fn misfit(result: &Value, schema: &Value) -> Option<String> {
    let fault = match (Schema { json: schema.clone() }.validator(), result.get("structuredContent")) {
        (Err(why), _) => format!("that is not a valid schema: {why}"),
        (_, None) => "it has no `structuredContent`".to_owned(),
        (Ok(validator), Some(content)) => validator.faults_of(content).into_iter().next()?,
    };
    Some(format!("does not fit the tool's `outputSchema`: {fault}"))
}
