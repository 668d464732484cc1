import EarshotDomain
import EarshotFiles
import EarshotSystem

/// Finds out what is to become of one file or symlink of an update, by what lies in its place. It
/// changes nothing.
struct MergePlanner {
  enum Plan {
    /// Under the first name that is free.
    case add
    /// What has that name is the version that the sender delivered before.
    case replace(NameVariant, old: FileStatus)
    /// What has that name has the arrival's content already.
    case restamp(NameVariant, Fingerprint)
  }

  let replica: Replica
  let place: Place
  let wanted: FileName
  /// What the sender delivered there before.
  let known: IndexEntry?

  func name(_ variant: NameVariant) -> FileName { variant.name(for: wanted, isFolder: false) }

  /// Nil if the receiver has changed or removed the file since it was compared.
  func planForTouched() throws -> Plan? {
    guard let known,
      try find(known.content, as: known.variant, trustingDates: !place.isInDoubt) != nil
    else {
      return nil
    }
    return .restamp(known.variant, known.content)
  }

  func plan(for content: Fingerprint, isTop: Bool) throws -> Plan {
    var candidates = known.map { [$0.variant] } ?? []
    // Within a folder, the owner may have moved what landed beside a file over that file. At the top,
    // what has the plain name may be anybody's.
    if !isTop, known?.variant != NameVariant() { candidates.append(NameVariant()) }
    for variant in candidates {
      if let known, let old = try find(known.content, as: variant) {
        let isSame = known.content.hasSameContent(as: content)
        return isSame ? .restamp(variant, content) : .replace(variant, old: old)
      }
      if !isTop, try find(content, as: variant) != nil { return .restamp(variant, content) }
    }
    return .add
  }

  /// The name that an arrival was moved to before a crash. Nil if the receiver has changed it since.
  func variant(ofMoved content: Fingerprint) throws -> NameVariant? {
    let taken = FileName.Spelling.allCases.flatMap { spelling in
      let variants = (1...).lazy.map { NameVariant(copy: $0, spelling: spelling) }
      return Array(variants.prefix { (try? place.folder.status(of: name($0))) != nil })
    }
    // It took the last name that was free, unless it replaced the one that is known.
    return try ((known.map { [$0.variant] } ?? []) + taken.reversed())
      .first { try find(content, as: $0) != nil }
  }

  private func find(_ content: Fingerprint, as variant: NameVariant, trustingDates: Bool = false)
    throws -> FileStatus?
  {
    try replica.find(content, as: name(variant), in: place.folder, trustingDates: trustingDates)
  }
}
