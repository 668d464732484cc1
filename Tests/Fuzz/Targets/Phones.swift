import EarshotFiles
import EarshotJSON
import EarshotModels
import EarshotSystem

@testable import EarshotGuests
@testable import EarshotLocalSend

/// What guests and LocalSend devices send.
enum Phones {
  private static let digest = String(repeating: "aB", count: 32)
  private static let device = """
    {"alias": " Ada ", "version": "2.2", "fingerprint": "\(digest)", "port": 53317, \
    "protocol": "https", "deviceModel": "Pixel", "deviceType": "mobile", "announce": true}
    """

  static func probes() -> [Probe] {
    let manifest = """
      {"name": "Trip", "entries": [{"path": "a/b.jpg", "size": 7, "modified": 1.7e12}, \
      {"path": "c", "folder": true}]}
      """
    let offers = [
      """
      {"1": {"fileName": "a/./b.jpg", "size": 7, "sha256": "\(digest)"}, "2": {"fileName": "a", \
      "size": 0, "metadata": {"modified": "2026-01-02T03:04:05.678Z"}}, "3": {"fileName": "a/c", "size": 1}}
      """,
      #"{"1": {"fileName": "t.txt", "size": 2, "fileType": "text/plain", "preview": "é\n"}}"#,
    ]
    return [
      Probe(texts: ["12\nfilename YS5qcGc=,modified MTcwMA==,flag"]) { text in
        let lines = text.split(separator: "\n", maxSplits: 1).map(String.init)
        return try checked(
          unlessRefused { try UploadPlan(length: lines.first, metadata: lines.last) })
      },
      Probe(seeds: [manifest.bytes]) { bytes in
        try checked(
          unlessRefused { try UploadPlan(JSON.decode(UploadPlan.Manifest.self, from: bytes)) })
      },
      Probe(seeds: [device.bytes], run: readAnnouncement),
      Probe(seeds: offers.map { #"{"info": \#(device), "files": \#($0)}"#.bytes }, run: readOffer),
    ]
  }

  /// A path's depth counts from the transfer's own folder, so the two are checked apart.
  private static func checkStaysInside(_ path: RelativePath, of top: FileName) throws {
    try Paths.checkStaysInside(RelativePath([top]))
    try Paths.checkStaysInside(path)
  }

  private static func checked(_ plan: UploadPlan?) throws -> Bool {
    guard let plan else { return false }
    for planned in plan.entries {
      try checkStaysInside(planned.entry.path, of: plan.summary.name)
      try check(planned.size >= 0, "no size is negative")
      try check(
        (planned.entry.path == .top) == (plan.summary.kind == .file), "only a file is its own top")
    }
    return true
  }

  private static func readAnnouncement(_ bytes: [UInt8]) throws -> Bool {
    guard let info = try unlessRefused({ try JSON.decode(DeviceInfo.self, from: bytes) }) else {
      return false
    }
    try check((try? DisplayName(info.name.text)) != nil, "any alias gives a valid name")
    _ = info.discoveryInfo
    let unproved = Contact(info, at: .anyV4, provedBy: nil)
    try check(!unproved.traits.isAuthenticated, "a claim proves nothing")
    guard let announced = Contact(announcedBy: info, at: .anyV4) else { return false }
    try check(
      announced.traits.isEncrypted == (announced.fingerprint != nil), "HTTPS is always pinned")
    try check(
      (announced.id == unproved.id) == !announced.traits.isEncrypted, "a claim gets no proved ID")
    return true
  }

  private static func readOffer(_ bytes: [UInt8]) throws -> Bool {
    guard let request = try unlessRefused({ try JSON.decode(PrepareUpload.self, from: bytes) }),
      let offer = try unlessRefused({ try Offer(request) })
    else { return false }
    guard case .items(let items) = offer else { return true }
    try check(
      items.flatMap(\.files.keys).sorted() == request.files.keys.sorted(),
      "each file is in one transfer")
    for item in items {
      try check(item.summary.files == item.files.count, "a transfer counts its files")
      for file in item.files.values {
        try checkStaysInside(file.entry.path, of: item.summary.name)
        try check(file.size >= 0, "no size is negative")
      }
    }
    return true
  }
}
