import EarshotDomain
import EarshotEncoding
import EarshotFiles
import EarshotStore
import EarshotSystem

/// An entry that has arrived whole.
struct Arrival: BinaryCodable, Equatable {
  /// A file or symlink in the hidden folder.
  struct Staged: Equatable {
    /// Its place among the transfer's entries.
    let number: Int
    let variant: NameVariant
    let content: Fingerprint
  }

  private(set) var entry: ContentEntry
  /// Nil for a folder, and for a file that has only been touched.
  private(set) var staged: Staged?

  init(_ entry: ContentEntry, staged: Staged? = nil) {
    self.entry = entry
    self.staged = staged
  }

  init(from reader: inout BinaryReader) throws(FormatError) {
    entry = try reader.readStored()
    entry.version = try reader.readVersion()
    guard try reader.read(Bool.self) else { return }
    staged = try Staged(
      number: Int(reader.readCount()), variant: reader.readStored(), content: reader.read())
  }

  func write(to writer: inout BinaryWriter) {
    writer.write(Stored(entry))
    writer.write(version: entry.version)
    writer.write(staged != nil)
    if let staged { writer.write(Int64(staged.number), Stored(staged.variant), staged.content) }
  }
}

/// Lists a transfer's arrivals, in a file of its hidden folder.
struct Manifest {
  /// What a checkpoint holds of it.
  struct State: BinaryCodable, Equatable {
    var length: Int64 = 0
    /// That of the transfer's own file or folder is kept here, so that a single file needs no list.
    var top: Arrival?

    init() {}

    init(from reader: inout BinaryReader) throws(FormatError) {
      (length, top) = try (reader.readCount(), reader.read())
    }

    func write(to writer: inout BinaryWriter) { writer.write(length, top) }
  }

  static let fileName = FileName(fitting: "manifest")

  private let staging: Folder
  private var list: RecordWriter?
  private(set) var state: State

  /// Forgets what was listed after `state`.
  init(in staging: Folder, at state: State = State()) throws(SystemError) {
    self.staging = staging
    self.state = state
    guard state.length > 0 else { return }
    let file = try staging.file(Self.fileName, writable: true)
    guard try file.status().size >= state.length else { throw .damagedList }
    list = RecordWriter(file, length: state.length)
  }

  mutating func append(_ arrival: Arrival) throws(SystemError) {
    guard !arrival.entry.path.names.isEmpty else {
      state.top = arrival
      return
    }
    if list == nil { list = RecordWriter(try staging.fileMadeIfMissing(Self.fileName)) }
    try list?.append(arrival)
    state.length = list?.length ?? 0
  }

  /// Returns the file that has to be synced for `state` to hold, if there is one.
  mutating func flush() throws(SystemError) -> File? {
    try list?.flush()
    return list?.file
  }

  /// Goes through them in their order, with the top last.
  static func forEachArrival(
    in staging: Folder, at state: State, _ use: (Arrival) throws -> Void
  ) throws {
    if state.length > 0 {
      var list = RecordReader<Arrival>(try staging.file(fileName))
      while list.consumed < state.length, let arrival = try list.next() { try use(arrival) }
    }
    try state.top.map(use)
  }
}
