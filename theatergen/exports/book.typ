// The story arrives as data, so nothing that a user wrote is read as markup.
#let book = json("book.json")
#let (side, margin) = (210mm, 20mm)
#let width = side - 2 * margin

#set document(title: book.name)
#set page(width: side, height: 250mm, margin: margin)
#set text(size: 16pt, fill: rgb("#2b2622"))
// A word with no place to break, such as a link, would run off the page.
#show regex("[!-~]{30,}"): word => word.text.clusters().map(box).join()

#let words(it) = {
  set text(dir: if it.rtl { rtl } else { ltr })
  set align(if it.text.clusters().len() < 200 { center } else { start })
  it.text
}

#align(horizon, text(size: 36pt, words(book.title)))

#set page(numbering: (number, ..) => text(size: 10pt, str(number)))
#counter(page).update(1)

#for sheet in book.pages {
  pagebreak(weak: true)
  if sheet.file != none {
    let (across, down) = sheet.size
    align(center, image(sheet.file, alt: sheet.alt, width: width * calc.min(1, across / down)))
    v(4mm)
  }
  words(sheet.caption)
}
