//! The JSON-RPC messages that the client sends, and the reading of those that it gets.

use serde_json::{Value, json};

use super::{Answer, Era, Listed};

pub(super) const MODERN_VERSION: &str = "2026-07-28";
/// The newest comes first.
pub(super) const LEGACY_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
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

pub(super) fn request(era: Era, id: u64, method: &str, mut params: Value) -> Value {
    if era == Era::Modern {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": MODERN_VERSION,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": client_info(),
        });
    }
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub(super) fn initialize_params() -> Value {
    json!({"protocolVersion": LEGACY_VERSIONS[0], "capabilities": {}, "clientInfo": client_info()})
}

fn client_info() -> Value {
    json!({"name": "sandproof", "version": env!("CARGO_PKG_VERSION")})
}

pub(super) fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

/// The client declares no capabilities, so a ping is all that it serves.
pub(super) fn response(id: &Value, method: &str) -> Value {
    match method {
        "ping" => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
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

/// The state of a result that asks for no input, and only for the call to be made again with that state.
pub(super) fn state_to_echo(result: &Value) -> Option<String> {
    let asks_nothing = result["inputRequests"].as_object().is_none_or(serde_json::Map::is_empty);
    result["requestState"]
        .as_str()
        .filter(|_| result["resultType"] == "input_required" && asks_nothing)
        .map(str::to_owned)
}

/// The error is the result's flaw.
pub(super) fn call_answer(result: Value) -> Result<Answer, String> {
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
        Ok(Answer::Success(result))
    } else {
        Err("has no content".to_owned())
    }
}
