// swift-tools-version: 6.2

import PackageDescription

let strict: [SwiftSetting] = [
  .treatAllWarnings(as: .error),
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
    name: "earshot", dependencies: ["EarshotAPI", "EarshotClient", "EarshotRelay"],
    swiftSettings: strict),
  module("EarshotAPI", uses: ["EarshotEngine", "EarshotHTTP"]),
  module("EarshotClient", uses: ["EarshotCurl", "EarshotJSON"]),
  module("EarshotEngine", uses: ["EarshotLinks", "EarshotDiscovery", "EarshotStore"]),
  module("EarshotLinks", uses: ["EarshotCurl", "EarshotJSON", "EarshotIO"]),
  module("EarshotRelay", uses: ["EarshotHTTP"]),
  module("EarshotDiscovery", uses: ["EarshotIO", "CAvahi"]),
  module("EarshotStore", uses: ["EarshotIO", "CSQLite"]),
  module("EarshotHTTP", uses: ["EarshotJSON", "EarshotIO", "CMicroHTTPD"]),
  module("EarshotCurl", uses: ["EarshotIO", "CCurl"]),
  module("EarshotJSON", uses: ["EarshotModels", "CJansson"]),
  module("EarshotIO", uses: ["EarshotProtocol", "CLinux", "CFiles", "COpenSSL", "CWslay"]),
  module("EarshotProtocol", uses: ["EarshotModels"]),
  module("EarshotModels"),

  system("CAvahi", apt: "libavahi-core-dev"),
  system("CCurl", pkgConfig: "libcurl", apt: "libcurl4-openssl-dev"),
  system("CFiles", apt: "libc6-dev"),
  system("CJansson", pkgConfig: "jansson", apt: "libjansson-dev"),
  system("CLinux", apt: "libc6-dev"),
  system("CMicroHTTPD", pkgConfig: "libmicrohttpd", apt: "libmicrohttpd-dev"),
  system("COpenSSL", pkgConfig: "openssl", apt: "libssl-dev"),
  system("CSQLite", pkgConfig: "sqlite3", apt: "libsqlite3-dev"),
  system("CWslay", apt: "libwslay-dev"),

  .target(name: "TestSupport", path: "Tests/TestSupport", swiftSettings: strict),
]

let testTargets: [Target] =
  [
    "EarshotAPI", "EarshotClient", "EarshotEngine", "EarshotLinks",
    "EarshotDiscovery", "EarshotStore", "EarshotHTTP", "EarshotCurl", "EarshotJSON", "EarshotIO",
    "EarshotModels",
  ].map { tests($0 + "Tests", uses: [.target(name: $0)]) } + [
    tests("EarshotProtocolTests", uses: ["EarshotProtocol", "EarshotIO"]),
    tests("EarshotRelayTests", uses: ["EarshotRelay", "EarshotLinks"]),
    tests("Soak", uses: []),
    tests("Fuzz", uses: ["EarshotAPI", "EarshotClient"]),
    tests("EndToEnd", uses: ["EarshotLinks", "EarshotIO"]),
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
