// swift-tools-version: 6.2

import PackageDescription

// A newer compiler warns of more, and that must not stop a user's build. CI sets the variable.
let warningsAreErrors = Context.environment["EARSHOT_WARNINGS_AS_ERRORS"] == "1"

let strict: [SwiftSetting] =
  (warningsAreErrors ? [.treatAllWarnings(as: .error)] : []) + [
    .enableUpcomingFeature("ExistentialAny"),
    // An async function runs on its caller's executor, so I/O stays on the thread that asked for it.
    .enableUpcomingFeature("NonisolatedNonsendingByDefault"),
  ]

func system(_ name: String, pkgConfig: String? = nil, apt: String) -> Target {
  .systemLibrary(
    name: name, path: "Sources/System/\(name)", pkgConfig: pkgConfig, providers: [.apt([apt])])
}

func module(_ name: String, uses: [Target.Dependency] = []) -> Target {
  .target(name: name, dependencies: uses, swiftSettings: strict)
}

func tests(_ name: String, uses: [Target.Dependency]) -> Target {
  .testTarget(name: name, dependencies: uses + ["TestSupport"], swiftSettings: strict)
}

// Each module imports only those below it.
let sources: [Target] = [
  .executableTarget(
    name: "earshot",
    dependencies: [
      "EarshotAPI", "EarshotNative", "EarshotLocalSend", "EarshotClient", "EarshotRelay",
      "EarshotQR",
    ],
    swiftSettings: strict),
  module("EarshotAPI", uses: ["EarshotGuests", "EarshotQR", "EarshotWebSocket"]),
  module("EarshotClient", uses: ["EarshotCurl", "EarshotJSON", "EarshotFiles"]),
  module(
    "EarshotGuests", uses: ["EarshotEngine", "EarshotHTTP", "EarshotDiscovery", "EarshotZip"]),
  module(
    "EarshotLocalSend", uses: ["EarshotEngine", "EarshotHTTP", "EarshotDiscovery", "EarshotCurl"]),
  module("EarshotNative", uses: ["EarshotEngine", "EarshotLinks"]),
  module("EarshotEngine", uses: ["EarshotDomain", "EarshotStore", "EarshotJSON", "CXXHash"]),
  module(
    "EarshotLinks",
    uses: ["EarshotDiscovery", "EarshotProtocol", "EarshotWebSocket", "EarshotJSON"]),
  module("EarshotRelay", uses: ["EarshotHTTP", "EarshotProtocol", "EarshotWebSocket"]),
  module("EarshotDiscovery", uses: ["EarshotEncoding", "EarshotRuntime", "CAvahi"]),
  module("EarshotProtocol", uses: ["EarshotDomain"]),
  module("EarshotDomain", uses: ["EarshotCrypto", "EarshotEncoding", "EarshotFiles"]),
  module("EarshotStore", uses: ["EarshotEncoding", "EarshotFiles", "EarshotRuntime", "CSQLite"]),
  module("EarshotHTTP", uses: ["EarshotJSON", "EarshotCrypto", "CMicroHTTPD"]),
  module("EarshotWebSocket", uses: ["EarshotCrypto", "EarshotCurl", "CWslay"]),
  module("EarshotCrypto", uses: ["EarshotRuntime", "COpenSSL"]),
  module("EarshotRuntime", uses: ["EarshotSystem", "CLinux"]),
  module("EarshotCurl", uses: ["EarshotSystem", "CCurl"]),
  module("EarshotFiles", uses: ["EarshotSystem", "CFiles"]),
  module("EarshotSystem", uses: ["EarshotModels", "CLinux"]),
  module("EarshotZip", uses: ["EarshotModels", "CArchive"]),
  module("EarshotEncoding", uses: ["EarshotModels"]),
  module("EarshotJSON", uses: ["EarshotModels", "CJansson"]),
  module("EarshotQR", uses: ["CQRCodeGen"]),
  module("EarshotModels"),

  system("CArchive", apt: "libarchive-dev"),
  system("CAvahi", apt: "libavahi-core-dev"),
  system("CCurl", pkgConfig: "libcurl", apt: "libcurl4-openssl-dev"),
  system("CFiles", apt: "libc6-dev"),
  system("CJansson", pkgConfig: "jansson", apt: "libjansson-dev"),
  system("CLinux", apt: "libc6-dev"),
  system("CMicroHTTPD", pkgConfig: "libmicrohttpd", apt: "libmicrohttpd-dev"),
  system("COpenSSL", pkgConfig: "openssl", apt: "libssl-dev"),
  system("CQRCodeGen", pkgConfig: "qrcodegen", apt: "libqrcodegen-dev"),
  system("CSQLite", pkgConfig: "sqlite3", apt: "libsqlite3-dev"),
  system("CWslay", apt: "libwslay-dev"),
  system("CXXHash", pkgConfig: "libxxhash", apt: "libxxhash-dev"),

  .target(name: "TestSupport", path: "Tests/TestSupport", swiftSettings: strict),
  .target(
    name: "RuntimeTestSupport", dependencies: ["EarshotRuntime", "TestSupport"],
    path: "Tests/RuntimeTestSupport",
    swiftSettings: strict),
]

let testTargets: [Target] =
  [
    "EarshotDiscovery", "EarshotStore", "EarshotJSON", "EarshotGuests",
    "EarshotModels", "EarshotProtocol", "EarshotCrypto", "EarshotRuntime",
  ].map { tests($0 + "Tests", uses: [.target(name: $0)]) } + [
    tests("EarshotAPITests", uses: ["EarshotAPI", "EarshotNative", "RuntimeTestSupport"]),
    tests("EarshotWebSocketTests", uses: ["EarshotWebSocket", "RuntimeTestSupport"]),
    tests("EarshotHTTPTests", uses: ["EarshotHTTP", "EarshotCrypto", "RuntimeTestSupport"]),
    tests("EarshotCurlTests", uses: ["EarshotCurl", "EarshotRuntime"]),
    tests("EarshotClientTests", uses: ["EarshotClient", "EarshotRuntime"]),
    tests("EarshotEngineTests", uses: ["EarshotNative", "RuntimeTestSupport"]),
    tests("EarshotLinksTests", uses: ["EarshotLinks", "RuntimeTestSupport"]),
    tests("EarshotDomainTests", uses: ["EarshotProtocol"]),
    tests("EarshotFilesTests", uses: ["EarshotDomain"]),
    tests("EarshotRelayTests", uses: ["EarshotRelay", "EarshotLinks", "RuntimeTestSupport"]),
    tests("Fuzz", uses: ["EarshotAPI", "EarshotClient", "EarshotLinks", "EarshotLocalSend"]),
    tests("EndToEnd", uses: ["EarshotLinks"]),
  ]

// SwiftPM compiles every test target before it runs any. EARSHOT_TEST_TARGETS=A,B leaves out the rest.
let wantedTests = Context.environment["EARSHOT_TEST_TARGETS"]?.split(separator: ",")

let package = Package(
  name: "Earshot",
  products: [
    .library(name: "EarshotClient", targets: ["EarshotClient"]),
    .library(name: "EarshotModels", targets: ["EarshotModels"]),
  ],
  targets: sources + testTargets.filter { wantedTests?.contains($0.name[...]) ?? true }
)
