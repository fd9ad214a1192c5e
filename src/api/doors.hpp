#pragma once

#include "authenticate.hpp"

namespace t3::api {

// access_lists.cpp
Handled listPairingLinks(const HttpExchange& http, std::string_view);
Handled revokePairingLink(const HttpExchange& http, std::string_view);
Handled listClients(const HttpExchange& http, std::string_view);
Handled revokeClient(const HttpExchange& http, std::string_view);
Handled revokeOtherClients(const HttpExchange& http, std::string_view);

// app.cpp
/// False if the app has nothing at this path.
bool serveApp(const HttpExchange& http);

// assets.cpp
Handled serveAsset(const HttpExchange& http, std::string_view rest);
Handled acceptUpload(const HttpExchange& http, std::string_view token);

// rest.cpp
Handled callOperation(const HttpExchange& http, std::string_view name);
Handled serveOpenApi(const HttpExchange& http, std::string_view);
Handled serveMetrics(const HttpExchange& http, std::string_view);

// mcp.cpp
Handled serveMcp(const HttpExchange& http, std::string_view);

// links.cpp
Handled acceptLink(const HttpExchange& http, std::string_view);
/// Lowers a caller of /mcp to the limits that it passes on for another. False once it has been refused.
bool admitLinkWork(const HttpExchange& http, auth::Caller& caller, std::string_view tool);

// guests.cpp
Handled serveGuest(const HttpExchange& http, std::string_view action);

// oauth.cpp
Handled describeResource(const HttpExchange& http, std::string_view);
Handled describeAuthorizationServer(const HttpExchange& http, std::string_view);
Handled registerClient(const HttpExchange& http, std::string_view);
Handled askConsent(const HttpExchange& http, std::string_view);
Handled takeConsent(const HttpExchange& http, std::string_view);
Handled issueMcpToken(const HttpExchange& http, std::string_view);

// sign_in.cpp
Handled describeSession(const HttpExchange& http, std::string_view);
Handled exchangeToken(const HttpExchange& http, std::string_view);
Handled startBrowserSession(const HttpExchange& http, std::string_view);
Handled issueTicket(const HttpExchange& http, std::string_view use);
Handled createPairingCode(const HttpExchange& http, std::string_view);

// snapshots.cpp
Handled listProjects(const HttpExchange& http, std::string_view);
Handled mutateProject(const HttpExchange& http, std::string_view);
Handled serveShell(const HttpExchange& http, std::string_view);
Handled serveThread(const HttpExchange& http, std::string_view rest);

// socket.cpp
Handled upgradeSocket(const HttpExchange& http, std::string_view);

} // namespace t3::api
