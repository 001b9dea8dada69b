"""An MCP server on standard streams, whose tools do nothing."""
import json
import sys

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("save", "search", "delete_all")]

for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": request.get("params", {}).get("protocolVersion"), "capabilities": {"tools": {}},
                       "serverInfo": {"name": "notes", "version": "1"}},
        "tools/list": {"tools": TOOLS},
        "tools/call": {"content": [{"type": "text", "text": "Done."}]},
    }
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results.get(request.get("method"), {})}), flush=True)
