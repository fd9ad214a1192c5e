#pragma once

/// The error codes that JSON-RPC itself defines.
namespace t3::rpc_codes {

inline constexpr int parseError = -32700;
inline constexpr int invalidRequest = -32600;
inline constexpr int methodNotFound = -32601;
inline constexpr int invalidParams = -32602;
inline constexpr int internalError = -32603;

} // namespace t3::rpc_codes
