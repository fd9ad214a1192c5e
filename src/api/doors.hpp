#pragma once

#include "visit.hpp"

namespace t3::api {

// app.cpp
/// False if the app has nothing at this path.
bool serveApp(const Visit& visit);

// rest.cpp
Handled callOperation(const Visit& visit, std::string_view name);
Handled serveOpenApi(const Visit& visit, std::string_view);
Handled serveMetrics(const Visit& visit, std::string_view);

// mcp.cpp
Handled serveMcp(const Visit& visit, std::string_view);

// links.cpp
Handled acceptLink(const Visit& visit, std::string_view);
/// Lowers a caller of /mcp to the limits that it passes on for another. False once it has been refused.
bool admitLinkWork(const Visit& visit, auth::Caller& caller, std::string_view tool);

// guests.cpp
Handled serveGuest(const Visit& visit, std::string_view action);

// oauth.cpp
Handled describeResource(const Visit& visit, std::string_view);
Handled describeAuthorizationServer(const Visit& visit, std::string_view);
Handled registerClient(const Visit& visit, std::string_view);
Handled askConsent(const Visit& visit, std::string_view);
Handled takeConsent(const Visit& visit, std::string_view);
Handled issueMcpToken(const Visit& visit, std::string_view);

// sign_in.cpp
Handled describeSession(const Visit& visit, std::string_view);
Handled exchangeToken(const Visit& visit, std::string_view);
Handled startBrowserSession(const Visit& visit, std::string_view);
Handled issueTicket(const Visit& visit, std::string_view use);
Handled createPairingCode(const Visit& visit, std::string_view);

// snapshots.cpp
Handled listProjects(const Visit& visit, std::string_view);
Handled mutateProject(const Visit& visit, std::string_view);
Handled serveShell(const Visit& visit, std::string_view);
Handled serveThread(const Visit& visit, std::string_view rest);

// socket.cpp
Handled upgradeSocket(const Visit& visit, std::string_view);

} // namespace t3::api
